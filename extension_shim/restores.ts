// Stored restores as the shim needs them: to draw, and to send while the sidecar is down.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { digestOf } from "./digest.ts";
import { FORMAT, TEXT } from "./names.ts";
import type { Restore, Text } from "./protocol.ts";

/** The data of an entry of this type, unless it is of another format. */
export function dataOf<T>(entry: SessionEntry, customType: string): T | undefined {
  if (!("customType" in entry) || entry.customType !== customType) return undefined;
  const data = Object(entry.type === "custom" ? entry.data : entry.details);
  return data.v === FORMAT ? data : undefined;
}

/** The texts of this restore, by digest. One that does not match its digest is left out. */
export function textsOf(restore: Restore, entries: Iterable<SessionEntry>): Map<string, string> {
  const wanted = new Set(restore.parts.map((part) => part.digest));
  const texts = new Map<string, string>();
  for (const entry of entries) {
    const stored = dataOf<Text>(entry, TEXT);
    if (!stored || !wanted.has(stored.digest)) continue;
    if (digestOf(stored.text) === stored.digest) texts.set(stored.digest, stored.text);
  }
  return texts;
}

/** As `text_of` in prompt_text.py puts it together. */
export function wholeText(restore: Restore, texts: Map<string, string>): string {
  if (!restore.firstLine) return "";
  const sections = [lines(restore.firstLine, notesOf(restore), restore.leadIn)];
  for (const part of restore.parts) {
    const text = texts.get(part.digest);
    if (text) sections.push(lines(part.note, part.opening + text + part.closing));
  }
  return sections.join("\n\n");
}

/** What the model is told of the items that are only named. */
export function notesOf(restore: Restore): string {
  const named = restore.parts.filter((part) => !part.digest);
  return lines(...named.map((part) => part.note), restore.lastNote);
}

function lines(...texts: string[]): string {
  return texts.filter(Boolean).join("\n");
}
