// Picks what the sidecar needs of a long branch (SPEC.md, "Loads").
//
// The recent part goes whole. It starts at the last compaction but one, so it has all that the
// model can still see. Of the rest, a resume would otherwise send hundreds of megabytes.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { callsIn, isOurEntry, messageOf, sourceOf, textOf, textParts } from "../messages.ts";
import { SKILL_BLOCK } from "../names.ts";

const SKILL_FILE = /skill\.md/i;

/** Returns the branch without the old entries that cannot matter. Both lists have the oldest first. */
export function withoutOldHistory(branch: SessionEntry[]): SessionEntry[] {
  const secondLast = branch.filter((entry) => entry.type === "compaction").at(-2);
  if (!secondLast) return branch;
  const recentStart = branch.lastIndexOf(secondLast);
  const old = branch.slice(0, recentStart);

  const wanted = new Set([...branch.map(sourceOf), ...startOfLastRun(old)]);
  const skillCalls = new Set<string>();
  const isNeeded = (entry: SessionEntry): boolean => {
    if (mayLoadASkill(entry, skillCalls)) return true;
    if (wanted.has(entry.id) || isOurEntry(entry)) return true;
    return entry.type === "compaction" || entry.type === "model_change";
  };
  const needed = old.filter((entry) => attempt("read an entry", () => isNeeded(entry)));
  return needed.concat(branch.slice(recentStart));
}

/** Returns the ids of the last final answer and of the user's messages after it, whose run may go on. */
function startOfLastRun(entries: SessionEntry[]): (string | undefined)[] {
  const end = entries.findLastIndex(endsARun);
  const typed = entries.slice(end + 1).filter((entry) => messageOf(entry)?.role === "user");
  return [entries[end]?.id, ...typed.map((entry) => entry.id)];
}

function endsARun(entry: SessionEntry): boolean {
  const message = messageOf(entry);
  if (message?.role !== "assistant" || message.stopReason === "error") return false;
  return message.stopReason === "aborted" || callsIn(message).length === 0;
}

/** Notes in `skillCalls` the id of each call that names a SKILL.md, so that its result goes too. */
function mayLoadASkill(entry: SessionEntry, skillCalls: Set<string>): boolean {
  if (entry.type === "custom_message") return hasSkillBlock(textParts(entry.content));
  const message = messageOf(entry);
  switch (message?.role) {
    case "user":
    case "custom":
      return hasSkillBlock(textOf(message));
    case "assistant": {
      const calls = callsIn(message).filter((call) => Object.values(call.arguments ?? {}).some(namesASkillFile));
      for (const call of calls) skillCalls.add(call.id);
      return calls.length > 0;
    }
    case "toolResult":
      return skillCalls.has(message.toolCallId);
    case "bashExecution":
      return namesASkillFile(message.command);
    default:
      return false;
  }
}

function hasSkillBlock(texts: string[]): boolean {
  return texts.some((text) => text.includes(SKILL_BLOCK));
}

function namesASkillFile(argument: unknown): boolean {
  return typeof argument === "string" && SKILL_FILE.test(argument);
}
