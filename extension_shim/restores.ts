// Stored restores as the shim needs them: to draw, and to send while the sidecar is down.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { digestOf } from "./digest.ts";
import { FORMAT, TEXT } from "./names.ts";
import type { Addition, Part, Restore, Text } from "./protocol.ts";

/** Returns the data of an entry of this type, unless it is of another format. */
export function dataOf<T>(entry: SessionEntry, customType: string): T | undefined {
  if (!("customType" in entry) || entry.customType !== customType) return undefined;
  const data = Object(entry.type === "custom" ? entry.data : entry.details);
  return data.v === FORMAT ? data : undefined;
}

/** Returns the texts of this restore, by digest. One that does not match its digest is left out. */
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

/** Returns the restore as one piece, as `text_of` in prompt_text.py does. */
export function wholeText(restore: Restore, texts: Map<string, string>): string {
  if (!restore.firstLine) return "";
  const blocks = blocksOf(restore, texts).map(({ part, block }) => lines(part.note, block));
  return sections(lines(restore.firstLine, notesOf(restore), restore.leadIn), ...blocks, restore.usersRequest);
}

/** Returns what goes before and after a summary, as `around_a_summary` in prompt_text.py does. */
export function aroundASummary(restore: Restore, texts: Map<string, string>): Omit<Addition, "message"> {
  const blocks = blocksOf(restore, texts);
  const lasting = blocks.filter(({ part }) => part.role !== "document");
  if (!restore.firstLine || lasting.length === 0) return { beforeSummary: "", text: wholeText(restore, texts) };
  const before = [restore.firstLine, ...lasting.map(({ block }) => block)];
  const notes = lasting.map(({ part }) => part.note);
  const documents = blocks.filter(({ part }) => part.role === "document");
  const after = [
    lines(restore.firstLine, notesOf(restore), ...notes, restore.leadIn),
    ...documents.map(({ part, block }) => lines(part.note, block)),
  ];
  return { beforeSummary: sections(...before), text: sections(...after, restore.usersRequest) };
}

/** Returns each part that has a text, and that text inside its tags. */
function blocksOf(restore: Restore, texts: Map<string, string>): { part: Part; block: string }[] {
  return restore.parts.flatMap((part) => {
    const text = texts.get(part.digest);
    return text ? [{ part, block: part.opening + text + part.closing }] : [];
  });
}

/** Returns what the model is told of the items whose text is not included. */
export function notesOf(restore: Restore): string {
  const named = restore.parts.filter((part) => !part.digest);
  return lines(...named.map((part) => part.note), restore.lastNote);
}

function sections(...texts: string[]): string {
  return texts.filter(Boolean).join("\n\n");
}

function lines(...texts: string[]): string {
  return texts.filter(Boolean).join("\n");
}
