// Which project folder a session runs in. A pin holds only in the folder in which it was made.
import { closeSync, openSync, readSync, realpathSync, statSync } from "node:fs";
import type { SessionHeader } from "@earendil-works/pi-coding-agent";
import { digestOf } from "../digest.ts";
import type { Host } from "../protocol.ts";
import type { SessionManager } from "./branch.ts";

export type Project = Pick<Host, "projectId" | "timeInProject">;

// A session's header holds two paths and little else.
const HEADER_BYTES = 16_384;

export function projectOf(cwd: string, manager: SessionManager): Project {
  const projectId = idOf(cwd);
  const now = Date.now();
  // A fork repeats its parent's entries, which were made here too if the parent ran here.
  let since = now;
  let header = manager.getHeader();
  while (header && idOf(header.cwd) === projectId && Date.parse(header.timestamp) < since) {
    since = Date.parse(header.timestamp);
    header = header.parentSession ? headerIn(header.parentSession) : null;
  }
  return { projectId, timeInProject: [since, now] };
}

/** Identifies a folder. The inode tells two clones apart that have one path, as in two people's containers. */
function idOf(folder: string): string {
  try {
    return digestOf(`${statSync(folder).ino} ${realpathSync(folder)}`);
  } catch {
    return digestOf(String(folder));
  }
}

/** Reads a session's header. It returns null if the file is gone, or is no session. */
function headerIn(file: string): SessionHeader | null {
  try {
    if (!statSync(file).isFile()) return null;
    const start = Buffer.alloc(HEADER_BYTES);
    const descriptor = openSync(file, "r");
    readSync(descriptor, start);
    closeSync(descriptor);
    return JSON.parse(start.toString("utf8", 0, start.indexOf("\n")));
  } catch {
    return null;
  }
}
