// Puts our text inside messages that Pi sends anyway, so that it is never a turn of its own.
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, isOurs, isSentAsTheUsers } from "../messages.ts";
import type { Addition, Start } from "../protocol.ts";

const BEFORE_THE_USERS_WORDS = "(End of the added text. The user's own message follows.)";

/**
 * Finds the message at the start of a request that can take our text.
 * `isOwnSummary` says whether an extension wrote the last summary. It is asked only if need be.
 */
export function startOf(request: AgentMessage[], stored: AgentMessage[], isOwnSummary: () => boolean): Start {
  if (lacksTheSummary(request, stored) && isOwnSummary()) return startAfterStandIns(request, stored);
  const first = request[0]?.role === "system" ? 1 : 0;
  const summary = request.findLastIndex(isSummary);
  if (summary >= 0) return { first, message: summary };
  const firstOfTheUsers = request.findIndex((message) => isSentAsTheUsers(message) && !isOurs(message));
  return { first, message: indexOr(firstOfTheUsers, null) };
}

function lacksTheSummary(request: AgentMessage[], stored: AgentMessage[]): boolean {
  const last = stored.findLast(isSummary);
  if (!last) return false;
  return !request.filter(isSummary).some(({ summary }) => summary === last.summary);
}

/**
 * Finds a start that follows whatever an extension has put in its summary's place.
 * That extension may swap its stand-in later, but only if we leave it untouched.
 */
function startAfterStandIns(request: AgentMessage[], stored: AgentMessage[]): Start {
  const isPis = (message: AgentMessage): boolean => {
    if (message.role === "system" || isSummary(message)) return false;
    return stored.some((own) => isSame(own, message));
  };
  const prompt = request.findIndex((message) => message.role === "user" && isPis(message));
  return { first: indexOr(request.findIndex(isPis), request.length), message: indexOr(prompt, null) };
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

/** Puts our text in a message: around a summary, or before the user's own words. */
function join(message: AgentMessage, additions: Addition[]): AgentMessage {
  if (additions.length === 0) return message;
  const ours = partsOf(additions);
  const last = ours.at(-1);
  if (last && message.role === "user") last.text += `\n\n${BEFORE_THE_USERS_WORDS}`;
  const [sent] = convertToLlm([message]);
  if (sent?.role !== "user") return message;
  const own = typeof sent.content === "string" ? [asPart(sent.content)] : sent.content;
  if (!isSummary(message)) return { ...sent, content: [...ours, ...own] };
  const before = additions.map((addition) => addition.beforeSummary).filter(Boolean);
  return { ...sent, content: [...before.map(asPart), ...own, ...ours] };
}

function partsOf(additions: Addition[]) {
  return additions.map((addition) => asPart(addition.text));
}

function asPart(text: string) {
  return { type: "text" as const, text };
}
