// The entries of one branch that the sidecar has not seen, in batches of bounded size.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { messageOf, textOf } from "../messages.ts";
import { READ, SESSION_WIDE } from "../names.ts";
import type { Call } from "../protocol.ts";
import { newestFirst, type Sessions } from "./branch.ts";
import { slimEntry } from "./slim.ts";

// Tool results count too, since the sidecar may ask for them all.
const BATCH_BYTES = 2_000_000;
const ENTRY_BYTES = 300;

type Batch = Pick<Call, "entries" | "findings" | "sessionWide">;

export class EntryFeed {
  private readonly sessions: Sessions;
  private lastRead: string | null = null;
  /** The newest first, so that a batch comes off the end. */
  private unsent: SessionEntry[] = [];
  private findings: SessionEntry[] = [];
  /** Unset until the first batch, which has those of every branch. */
  private sessionWide: SessionEntry[] | undefined;

  constructor(sessions: Sessions) {
    this.sessions = sessions;
  }

  get hasMore(): boolean {
    return this.unsent.length > 0;
  }

  startAfter(id: string | null): void {
    this.lastRead = id;
  }

  /** Takes in what Pi has added. False if Pi has moved to another branch. */
  readOn(): boolean {
    const added: SessionEntry[] = [];
    let connects = this.lastRead === null;
    for (const entry of newestFirst(this.sessions)) {
      connects ||= entry.id === this.lastRead;
      if (entry.id === this.lastRead) break;
      added.push(entry);
    }
    this.lastRead = this.sessions.getLeafId();
    if (added.length > 0) this.unsent = added.concat(this.unsent);
    this.findings = this.findings.concat(ofTypes(added, [READ]).reverse());
    this.sessionWide?.push(...ofTypes(added, SESSION_WIDE).reverse());
    return connects;
  }

  takeBatch(): Batch {
    const entries: Batch["entries"] = [];
    for (let bytes = 0; bytes < BATCH_BYTES; ) {
      const entry = this.unsent.pop();
      if (!entry) break;
      // An entry of a shape that Pi itself would not write is skipped.
      const slim = attempt("read an entry", () => slimEntry(entry));
      if (slim) entries.push(slim);
      bytes += ENTRY_BYTES + (slim?.bytes ?? 0);
    }
    const findings = this.findings.map((entry) => ({ ...entry }));
    const sessionWide = this.sessionWide ?? ofTypes(this.sessions.getEntries(), SESSION_WIDE);
    this.findings = [];
    this.sessionWide = [];
    return { entries, findings, sessionWide: sessionWide.map((entry) => ({ ...entry })) };
  }

  results(ids: string[]): Record<string, string> {
    const texts = ids.map((id) => {
      const result = messageOf(this.sessions.getEntry(id));
      return [id, result ? textOf(result).join("\n") : ""];
    });
    return Object.fromEntries(texts);
  }
}

function ofTypes(entries: SessionEntry[], customTypes: string[]): SessionEntry[] {
  return entries.filter((entry) => entry.type === "custom" && customTypes.includes(entry.customType));
}
