// Appends our entries to Pi's session. What cannot be written safely is kept in memory instead.
import { randomUUID } from "node:crypto";
import { existsSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { processGlobal } from "../process-globals.ts";

export type Sessions = ExtensionContext["sessionManager"];

// The last of the disk is Pi's. Pi does not repair a torn line, and a resume loses all before one.
const LEFT_FOR_PI_BYTES = 4 * 1024 * 1024;

export class DiskNearlyFull extends Error {}

/** The entries that are only in memory, the oldest first, by the id of Pi's entry before them. */
export function unsaved(sessions: Sessions): Map<string | null, SessionEntry[]> {
  const bySession = processGlobal("unsaved entries", () => new WeakMap<object, ReturnType<typeof unsaved>>());
  const entries = bySession.get(sessions) ?? new Map();
  bySession.set(sessions, entries);
  return entries;
}

/** Throws if the entry was not written. It holds until Pi closes all the same. */
export function store(pi: ExtensionAPI, sessions: Sessions, customType: string, data: unknown): void {
  const parentId = sessions.getLeafId();
  try {
    checkRoomFor(sessions, data);
    pi.appendEntry(customType, data);
  } catch (error) {
    // Older versions of Pi keep an entry that they could not write.
    if (sessions.getLeafId() === parentId) {
      const timestamp = new Date().toISOString();
      const entry: SessionEntry = { type: "custom", id: randomUUID(), parentId, timestamp, customType, data };
      unsaved(sessions).set(parentId, [...(unsaved(sessions).get(parentId) ?? []), entry]);
    }
    throw error;
  }
}

export function checkRoomFor(sessions: Sessions, data: unknown): void {
  const file = sessions.getSessionFile();
  if (!file || !existsSync(dirname(file))) return;
  const disk = attempt("measure the disk", () => statfsSync(dirname(file)));
  // Some network disks report no size at all.
  if (!disk?.blocks) return;
  const needed = Buffer.byteLength(JSON.stringify(data)) + LEFT_FOR_PI_BYTES;
  if (disk.bavail * disk.bsize < needed) throw new DiskNearlyFull();
}
