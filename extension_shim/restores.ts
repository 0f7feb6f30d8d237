// Stored restores, of every format, as the shim needs them: to draw, and to send while the sidecar is down.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { textParts } from "./messages.ts";
import { GUARD_COPY, RESTORE } from "./names.ts";
import type { Block, Restore } from "./protocol.ts";

const BETWEEN_PARTS = "\n\n";

export type StoredRestore = Pick<Restore, "parts" | "place" | "afterAnswer" | "window" | "title">;

/** Formats 1 and 2 kept the texts apart from these: a lead-in, one for each block, then any notes. */
interface OldDetails {
  blocks: Omit<Block, "kind" | "text">[];
  window: number;
  title?: string;
  lengths?: number[];
}

export function restoreIn(entry: SessionEntry): StoredRestore | undefined {
  if (entry.type === "custom_message" && entry.customType === RESTORE) return fromMessage(entry);
  if (entry.type !== "custom") return undefined;
  if (entry.customType === RESTORE) return entry.data as Restore;
  if (entry.customType !== GUARD_COPY) return undefined;
  const { parts, details } = entry.data as { parts: string[]; details: OldDetails };
  return fromOldFormat(parts, details);
}

export function fromMessage({ content, details }: { content: unknown; details?: unknown }): StoredRestore {
  const stored = details as Restore | OldDetails;
  if ("parts" in stored) return stored;
  return fromOldFormat(typeof content === "string" ? split(content, stored.lengths) : textParts(content), stored);
}

/** For when the guard is off. One string, since /export shows a list of parts as JSON. */
export function toMessage(restore: Restore) {
  const content = restore.parts.map((part) => part.text).join(BETWEEN_PARTS);
  return { customType: RESTORE, content, details: restore, display: true };
}

function split(text: string, lengths = [text.length]): string[] {
  let start = 0;
  return lengths.map((length) => {
    const part = text.slice(start, start + length);
    start += length + BETWEEN_PARTS.length;
    return part;
  });
}

function fromOldFormat(texts: string[], { blocks, window, title = "" }: OldDetails): StoredRestore {
  const parts = texts.map((text, index): Restore["parts"][number] => {
    const block = blocks[index - 1];
    return block ? { ...block, kind: "skill", text } : { kind: "note", text };
  });
  return { parts, place: "start", afterAnswer: 0, window, title };
}
