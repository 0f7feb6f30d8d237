// The entries of one branch that the sidecar has not seen, in batches of bounded size.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { messageOf, textLength, textOf, writtenIn } from "../messages.ts";
import { READ, SESSION_WIDE, TEXT } from "../names.ts";
import type { Call } from "../protocol.ts";
import { newestFirst } from "./branch.ts";
import { slimEntry } from "./slim.ts";
import { type Sessions, unsaved } from "./store.ts";

// Tool results count too, since the sidecar may ask for them all.
const BATCH_LENGTH = 2_000_000;
const ENTRY_LENGTH = 300;

type Batch = Record<keyof Pick<Call, "entries" | "findings" | "texts" | "sessionWide">, object[]>;

export class EntryFeed {
  private readonly sessions: Sessions;
  private lastRead: string | null = null;
  /** The newest first, so that a batch comes off the end. */
  private unsent: SessionEntry[] = [];
  private findings: SessionEntry[] = [];
  private texts: SessionEntry[] = [];
  /** Unset until the first batch, which has those of every branch. */
  private sessionWide: SessionEntry[] | undefined;
  /** Old results go without their text, as few of them matter. New ones save a call by going whole. */
  private hasCaughtUp = false;

  constructor(sessions: Sessions) {
    this.sessions = sessions;
  }

  get hasMore(): boolean {
    return this.unsent.length > 0;
  }

  /** A checkpoint holds no texts, so those are still sent. */
  startAfter(id: string): void {
    this.lastRead = id;
    for (const entry of newestFirst(this.sessions)) if (isOf(entry, [TEXT])) this.texts.push(entry);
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
    this.lastRead = added[0]?.id ?? this.lastRead;
    if (added.length > 0) this.unsent = added.concat(this.unsent);
    this.findings = this.findings.concat(ofTypes(added, [READ]).reverse());
    this.sessionWide?.push(...ofTypes(added, SESSION_WIDE).reverse());
    return connects;
  }

  takeBatch(): Batch {
    const entries: object[] = [];
    for (let length = 0; length < BATCH_LENGTH; ) {
      const entry = this.unsent.pop();
      if (!entry) break;
      // An entry of a shape that Pi itself would not write is skipped.
      attempt("read an entry", () => {
        const slim = slimEntry(entry, this.hasCaughtUp);
        length += lengthOf(entry);
        if (slim) entries.push(slim);
      });
    }
    const { findings, texts, sessions } = this;
    const everywhere = () => [...sessions.getEntries(), ...[...unsaved(sessions).values()].flat()];
    const sessionWide = this.sessionWide ?? ofTypes(everywhere(), SESSION_WIDE);
    [this.findings, this.texts, this.sessionWide] = [[], [], []];
    this.hasCaughtUp ||= !this.hasMore;
    return { entries, findings, texts, sessionWide };
  }

  results(ids: string[]): Record<string, string> {
    const texts = ids.map((id) => {
      const result = messageOf(this.sessions.getEntry(id));
      return [id, result ? textOf(result).join("\n") : ""];
    });
    return Object.fromEntries(texts);
  }
}

function lengthOf(entry: SessionEntry): number {
  const message = messageOf(entry);
  return ENTRY_LENGTH + (message ? textLength([message]) + writtenIn(message).join("").length : 0);
}

function isOf(entry: SessionEntry, customTypes: string[]): boolean {
  return entry.type === "custom" && customTypes.includes(entry.customType);
}

function ofTypes(entries: SessionEntry[], customTypes: string[]): SessionEntry[] {
  return entries.filter((entry) => isOf(entry, customTypes));
}
