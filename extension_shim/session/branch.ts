// Reads the active branch from its newest entry backwards, and no further than it must.
import { buildSessionContext, type ExtensionContext, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { type AgentMessage, isOurEntry } from "../messages.ts";
import { CHECKPOINT } from "../names.ts";
import { restoreIn, type StoredRestore } from "../restores.ts";

export type Sessions = ExtensionContext["sessionManager"];

export function* newestFirst(sessions: Sessions): Generator<SessionEntry> {
  for (let entry = sessions.getLeafEntry(); entry; entry = sessions.getEntry(entry.parentId ?? "")) yield entry;
}

/** The data of the newest checkpoint, if the entry that it reaches to is on this branch. */
export function lastCheckpoint(sessions: Sessions): unknown {
  let checkpoint: { through?: unknown } | undefined;
  for (const entry of newestFirst(sessions)) {
    if (checkpoint?.through === entry.id) return checkpoint;
    if (entry.type === "custom" && entry.customType === CHECKPOINT) checkpoint ??= Object(entry.data);
  }
  return null;
}

/** What Pi would send now. */
export function storedContext(sessions: Sessions): AgentMessage[] {
  const tail: SessionEntry[] = [];
  let firstKept: string | undefined;
  for (const entry of newestFirst(sessions)) {
    tail.push(entry);
    if (entry.type === "compaction") firstKept ??= entry.firstKeptEntryId;
    if (entry.id === firstKept) break;
  }
  return buildSessionContext(tail.reverse()).messages;
}

/** Whether the context has ever been shortened, or we have stored anything, such as a pin. */
export function mayNeedRestore(sessions: Sessions): boolean {
  for (const entry of newestFirst(sessions)) {
    if (entry.type === "compaction" || entry.type === "context_edit" || isOurEntry(entry)) return true;
  }
  return false;
}

/** Those since the last compaction, the oldest first. A damaged one is skipped. */
export function storedRestores(sessions: Sessions): StoredRestore[] {
  const restores: StoredRestore[] = [];
  for (const entry of newestFirst(sessions)) {
    if (entry.type === "compaction") break;
    const restore = attempt("read a restore", () => restoreIn(entry));
    if (restore && Array.isArray(restore.parts)) restores.unshift(restore);
  }
  return restores;
}
