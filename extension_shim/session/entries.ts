// The entries of one branch that the sidecar has not seen, in batches of bounded size.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { isOurEntry, sourceOf } from "../messages.ts";
import { SESSION_WIDE } from "../names.ts";
import type { Call } from "../protocol.ts";
import { newestFirst, type SessionManager } from "./branch.ts";
import { withoutOldHistory } from "./old-history.ts";
import { slimEntry } from "./slim.ts";
import type { Suspects } from "./suspects.ts";

// In characters of JSON. It bounds the sidecar's memory, and the time for which it is silent.
const BATCH_LENGTH = 2_000_000;

export interface Batch {
  fields: Record<keyof Pick<Call, "entries" | "findings" | "sessionWide">, object[]>;
  /** The ids of the entries that the sidecar is to judge. */
  unjudged: string[];
  /** It holds a suspect, and nothing else may go in the same call. */
  goesAlone: boolean;
}

export class EntryFeed {
  private readonly manager: SessionManager;
  private readonly suspects: Suspects;
  private lastRead: string | null;
  /** The newest first, so that a batch comes off the end. */
  private unsent: SessionEntry[];
  /** So many of the oldest of those were judged by an earlier sidecar. */
  private judged: number;
  private findings: SessionEntry[];
  private sessionWide: SessionEntry[];

  constructor(manager: SessionManager, suspects: Suspects) {
    this.manager = manager;
    this.suspects = suspects;
    this.lastRead = manager.getLeafId();
    const branch = withoutOldHistory([...newestFirst(manager)].reverse());
    // The sidecar stores nothing before it has caught up, so our newest entry shows how far it got.
    this.judged = branch.findLastIndex((entry) => entry.type === "custom" && isOurEntry(entry)) + 1;
    this.findings = branch.filter(sourceOf);
    this.sessionWide = manager.getEntries().filter(isSessionWide);
    this.unsent = branch.reverse();
  }

  get hasMore(): boolean {
    return this.unsent.length > 0;
  }

  /** Takes in what Pi has added. False if Pi has moved to another branch. */
  readOn(): boolean {
    const added: SessionEntry[] = [];
    let connects = this.lastRead === null;
    for (const entry of newestFirst(this.manager)) {
      if (entry.id === this.lastRead) {
        connects = true;
        break;
      }
      added.push(entry);
    }
    if (added.length === 0) return connects;
    this.lastRead = this.manager.getLeafId();
    this.unsent = added.concat(this.unsent);
    added.reverse();
    this.findings = this.findings.concat(added.filter(sourceOf));
    this.sessionWide = this.sessionWide.concat(added.filter(isSessionWide));
    return connects;
  }

  takeBatch(): Batch {
    const fields = { entries: [], findings: this.findings, sessionWide: this.sessionWide };
    const batch: Batch = { fields, unjudged: [], goesAlone: false };
    this.findings = [];
    this.sessionWide = [];
    let length = 0;
    for (let entry = this.unsent.at(-1); entry; entry = this.unsent.at(-1)) {
      const isSuspect = this.suspects.isSuspect(entry.id);
      if (isSuspect && length > 0) break;
      this.unsent.pop();
      length += this.add(entry, batch);
      batch.goesAlone = isSuspect;
      if (isSuspect || length >= BATCH_LENGTH) break;
    }
    return batch;
  }

  /** Returns the length that the entry adds. */
  private add(entry: SessionEntry, batch: Batch): number {
    const isJudged = this.judged > 0;
    if (isJudged) this.judged--;
    if (this.suspects.isSkipped(entry.id)) return 0;
    // An entry of a shape that Pi itself would not write is left out.
    const slim = attempt("read an entry", () => slimEntry(entry, isJudged, this.manager));
    if (!slim) return 0;
    batch.fields.entries.push(slim);
    if (!isJudged && !isOurEntry(entry)) batch.unjudged.push(entry.id);
    return JSON.stringify(slim).length;
  }
}

function isSessionWide(entry: SessionEntry): boolean {
  return entry.type === "custom" && SESSION_WIDE.includes(entry.customType);
}
