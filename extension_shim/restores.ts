// Stored restores as the shim needs them: to draw, and to send while the sidecar is down.
import { createHash } from "node:crypto";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { FORMAT, TEXT } from "./names.ts";
import type { Restore, Text } from "./protocol.ts";

const DIGEST_LENGTH = 16;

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
    if (stored && wanted.has(stored.digest) && digestOf(stored.text) === stored.digest) {
      texts.set(stored.digest, stored.text);
    }
  }
  return texts;
}

/** As `text_of` in words.py puts it together. */
export function wholeText(restore: Restore, texts: Map<string, string>): string {
  if (!restore.leadIn) return "";
  const intact = restore.parts.filter((part) => texts.has(part.digest));
  const blocks = intact.map((part) => part.opening + texts.get(part.digest) + part.closing);
  return [restore.leadIn, ...blocks, notesOf(restore)].filter(Boolean).join("\n\n");
}

export function notesOf(restore: Restore): string {
  return [...restore.parts.map((part) => part.note), restore.lastNote].filter(Boolean).join("\n");
}

function digestOf(text: string): string {
  return createHash("sha256").update(String(text)).digest("hex").slice(0, DIGEST_LENGTH);
}
