// Puts our text inside messages that Pi sends anyway, so that it is never a turn of its own.
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, isOurs, isSentAsTheUsers } from "../messages.ts";
import type { Addition, Start } from "../protocol.ts";

/** `isOwnSummary` says whether an extension wrote the last summary. It is asked only if need be. */
export function startOf(request: AgentMessage[], stored: AgentMessage[], isOwnSummary: () => boolean): Start {
  const summary = stored.findLast(isSummary);
  const isMissing = summary && !request.some((message) => isSummary(message) && message.summary === summary.summary);
  if (isMissing && isOwnSummary()) {
    // What that extension has put in its place may be swapped later, but only if it is untouched.
    const isPis = (message: AgentMessage) =>
      message.role !== "system" && !isSummary(message) && stored.some((own) => isSame(own, message));
    const first = indexOr(request.findIndex(isPis), request.length);
    const prompt = request.findIndex((message) => message.role === "user" && isPis(message));
    return { first, message: indexOr(prompt, null) };
  }
  const first = request[0]?.role === "system" ? 1 : 0;
  const firstOfTheUsers = request.findIndex((message) => isSentAsTheUsers(message) && !isOurs(message));
  return { first, message: indexOr(request.findLastIndex(isSummary), indexOr(firstOfTheUsers, null)) };
}

export function withAdditions(request: AgentMessage[], additions: Addition[], start: Start): AgentMessage[] {
  const byMessage = Map.groupBy(additions, (addition) => addition.message);
  const joined = request.map((message, index) => join(message, byMessage.get(index) ?? []));
  const alone = partsOf(byMessage.get(null) ?? []);
  if (alone.length > 0) joined.splice(start.first, 0, { role: "user", content: alone, timestamp: 0 });
  return joined.filter((message) => !isOurs(message));
}

function indexOr<T>(index: number, otherwise: T): number | T {
  return index < 0 ? otherwise : index;
}

function isSummary(message: AgentMessage) {
  return message.role === "compactionSummary";
}

function isSame(one: AgentMessage, other: AgentMessage): boolean {
  return one.role === other.role && one.timestamp === other.timestamp;
}

/** Our text follows a summary, and goes before the user's own words. */
function join(message: AgentMessage, additions: Addition[]): AgentMessage {
  const ours = partsOf(additions);
  const [sent] = ours.length > 0 ? convertToLlm([message]) : [];
  if (sent?.role !== "user") return message;
  const own = typeof sent.content === "string" ? [asPart(sent.content)] : sent.content;
  return { ...sent, content: isSummary(message) ? [...own, ...ours] : [...ours, ...own] };
}

function partsOf(additions: Addition[]) {
  return additions.map((addition) => asPart(addition.text));
}

function asPart(text: string) {
  return { type: "text" as const, text };
}
