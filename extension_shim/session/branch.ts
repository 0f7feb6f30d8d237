// Reads the active branch from its newest entry backwards, and no further than it must.
import { buildSessionContext, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, isOurEntry } from "../messages.ts";
import { CHECKPOINT } from "../names.ts";
import { type Sessions, unsaved } from "./store.ts";

/** With our unsaved entries in their places. */
export function* newestFirst(sessions: Sessions): Generator<SessionEntry> {
  const inMemory = unsaved(sessions);
  for (let entry = sessions.getLeafEntry(); entry; entry = sessions.getEntry(entry.parentId ?? "")) {
    if (inMemory.has(entry.id)) yield* inMemory.get(entry.id)?.toReversed() ?? [];
    yield entry;
  }
  yield* inMemory.get(null)?.toReversed() ?? [];
}

export function newest(sessions: Sessions, matches: (entry: SessionEntry) => boolean): SessionEntry | undefined {
  for (const entry of newestFirst(sessions)) if (matches(entry)) return entry;
  return undefined;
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
  const isASign = (entry: SessionEntry) => ["compaction", "context_edit"].includes(entry.type) || isOurEntry(entry);
  return newest(sessions, isASign) !== undefined;
}

/** The oldest first. */
export function sinceCompaction(sessions: Sessions): SessionEntry[] {
  const entries: SessionEntry[] = [];
  for (const entry of newestFirst(sessions)) {
    if (entry.type === "compaction") break;
    entries.push(entry);
  }
  return entries.reverse();
}
