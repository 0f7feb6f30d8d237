// Reads the active branch from its newest entry backwards, and no further than it must.
import { buildSessionContext, type ExtensionContext, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, isOurEntry } from "../messages.ts";

export type SessionManager = ExtensionContext["sessionManager"];

export function* newestFirst(manager: SessionManager): Generator<SessionEntry> {
  for (let entry = manager.getLeafEntry(); entry; entry = manager.getEntry(entry.parentId ?? "")) yield entry;
}

export function newest(manager: SessionManager, matches: (entry: SessionEntry) => boolean): SessionEntry | undefined {
  for (const entry of newestFirst(manager)) {
    if (matches(entry)) return entry;
  }
  return undefined;
}

/** Returns the messages that Pi would send now. */
export function storedContext(manager: SessionManager): AgentMessage[] {
  const tail: SessionEntry[] = [];
  let firstKept: string | undefined;
  for (const entry of newestFirst(manager)) {
    tail.push(entry);
    if (entry.type === "compaction") firstKept ??= entry.firstKeptEntryId;
    if (entry.id === firstKept) break;
  }
  return buildSessionContext(tail.reverse()).messages;
}

/** Whether the context has ever been shortened, or we have stored anything, such as a pin. */
export function mayNeedRestore(manager: SessionManager): boolean {
  const isASign = (entry: SessionEntry) => ["compaction", "context_edit"].includes(entry.type) || isOurEntry(entry);
  return newest(manager, isASign) !== undefined;
}

/** Returns the entries since the last compaction, the oldest first. */
export function sinceCompaction(manager: SessionManager): SessionEntry[] {
  const entries: SessionEntry[] = [];
  for (const entry of newestFirst(manager)) {
    if (entry.type === "compaction") break;
    entries.push(entry);
  }
  return entries.reverse();
}
