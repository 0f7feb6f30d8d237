// The branch as it is when a session opens. Few of its old entries can have loaded a skill, and only
// those are sent. The sidecar judges them, but the choice is made here, so that a long session is
// read while Python starts (docs/performance.md).
import { basename, dirname, parse } from "node:path";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { messageOf, textParts } from "../messages.ts";
import { PREFIX } from "../names.ts";
import type { RegisteredSkill } from "../protocol.ts";

export const MAX_ARGUMENT_LENGTH = 4_096;
const RECENT_ENTRIES = 50;
// A longer message may hold a skill's whole text without naming it.
const SHORT_MESSAGE_LENGTH = 200;

/** A run in which nothing is of interest is left out, but for its compactions. */
export function wantedHistory(branch: SessionEntry[], skills: RegisteredSkill[]): SessionEntry[] {
  const isRecent = recentPositions(branch);
  const interest = new Interest(skills);
  const runs: SessionEntry[][] = [];
  let run: SessionEntry[] = [];
  let runMatters = false;
  branch.forEach((entry, position) => {
    const matters = attempt("read an entry", () => interest.takesIn(entry)) || isRecent(position);
    runMatters ||= matters;
    if (matters || isOutline(entry)) run.push(entry);
    if (!endsRun(entry)) return;
    runs.push(runMatters ? run : run.filter(isCompaction));
    run = [];
    runMatters = false;
  });
  return [...runs, run].flat();
}

/** The last entries; and those before the last compaction, which show whether it was a loop's. */
function recentPositions(branch: SessionEntry[]): (position: number) => boolean {
  function startBefore(end: number): number {
    let start = Math.max(0, end - RECENT_ENTRIES);
    // A result is of no use without its call.
    while (messageOf(branch[start])?.role === "toolResult") start--;
    return start;
  }
  const compaction = branch.findLastIndex(isCompaction);
  const beforeCompaction = startBefore(compaction);
  const beforeEnd = startBefore(branch.length);
  return (position) => position >= beforeEnd || (position >= beforeCompaction && position < compaction);
}

/** Tells, entry after entry, which may have loaded a skill. */
class Interest {
  private readonly pattern: RegExp;
  /** Of the last answer. Some providers use an id again in the next. */
  private wantedCalls: string[] = [];

  /** A call that read a skill nearly always names it. */
  constructor(skills: RegisteredSkill[]) {
    const words = new Set(["skill", ...skills.flatMap(({ name, location }) => [name, nameOnDisk(location)])]);
    const literals = [...words].filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    this.pattern = new RegExp(literals.join("|"), "i");
  }

  takesIn(entry: SessionEntry): boolean {
    if (entry.type === "custom_message") return true;
    if (entry.type === "custom") return String(entry.customType).startsWith(PREFIX);
    const message = messageOf(entry);
    switch (message?.role) {
      case "custom":
        return true;
      case "user": {
        const text = textParts(message.content).join("\n");
        return text.length > SHORT_MESSAGE_LENGTH || this.pattern.test(text);
      }
      case "assistant":
        this.wantedCalls = [];
        for (const part of message.content) {
          if (part.type !== "toolCall") continue;
          if (this.matches(part.name) || this.matches(part.arguments)) this.wantedCalls.push(part.id);
        }
        return this.wantedCalls.length > 0;
      case "toolResult":
        return this.wantedCalls.includes(message.toolCallId) || this.matches(message.nestedCalls);
      case "bashExecution":
        return this.matches(message.command);
      default:
        return false;
    }
  }

  private matches(value: unknown): boolean {
    if (typeof value === "string") return this.pattern.test(value.slice(0, MAX_ARGUMENT_LENGTH));
    if (typeof value !== "object" || value === null) return false;
    for (const inner of Object.values(value)) if (this.matches(inner)) return true;
    return false;
  }
}

function nameOnDisk(location: string): string {
  return basename(location).toUpperCase() === "SKILL.MD" ? basename(dirname(location)) : parse(location).name;
}

/** What gives a run its shape: its prompts, its compactions, and the answers that may end it. */
function isOutline(entry: SessionEntry): boolean {
  const message = messageOf(entry);
  if (message?.role === "assistant") return message.stopReason !== "toolUse";
  return message?.role === "user" || isCompaction(entry);
}

function endsRun(entry: SessionEntry): boolean {
  const message = messageOf(entry);
  if (message?.role !== "assistant" || message.stopReason !== "stop") return false;
  // Some servers say "stop" after a tool call too.
  return Array.isArray(message.content) && !message.content.some((part) => part?.type === "toolCall");
}

function isCompaction(entry: SessionEntry): boolean {
  return entry.type === "compaction";
}
