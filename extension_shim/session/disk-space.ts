// Refuses a write that could tear a line of Pi's session file.
import { existsSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import { attempt } from "../failures.ts";
import type { SessionManager } from "./branch.ts";

// The last of the disk is Pi's. Pi does not repair a torn line, and a resume loses all before one.
const LEFT_FOR_PI_BYTES = 4 * 1024 * 1024;

export class DiskNearlyFull extends Error {}

export function checkRoomFor(manager: SessionManager, data: unknown): void {
  const file = manager.getSessionFile();
  if (!file || !existsSync(dirname(file))) return;
  const disk = attempt("measure the disk", () => statfsSync(dirname(file)));
  // Some network disks report no size at all.
  if (!disk?.blocks) return;
  const needed = Buffer.byteLength(JSON.stringify(data)) + LEFT_FOR_PI_BYTES;
  if (disk.bavail * disk.bsize < needed) throw new DiskNearlyFull();
}
