// Puts our text inside messages that Pi sends anyway, so that it is never a turn of its own.
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, isOurs, isSentAsTheUsers } from "../messages.ts";
import type { Addition } from "../protocol.ts";
import type { StoredRestore } from "../restores.ts";

export function withAdditions(request: AgentMessage[], additions: Addition[]): AgentMessage[] {
  const messages = request.filter((message) => !isOurs(message));
  const byTarget = Map.groupBy(additions, (addition) => targetOf(messages, addition));
  const joined = messages.map((message, index) => join(message, byTarget.get(index) ?? []));
  // Only a pruner leaves a request with no message of the user's at all.
  const unplaced = partsOf(byTarget.get(-1) ?? []);
  if (unplaced.length === 0) return joined;
  const start = joined[0]?.role === "system" ? 1 : 0;
  return joined.toSpliced(start, 0, { role: "user", content: unplaced, timestamp: 0 });
}

/** While the sidecar is down: every stored restore that suits this window, and no text twice. */
export function additionsWithoutSidecar(restores: StoredRestore[], window: number): Addition[] {
  const added = new Set<string>();
  const additions: Addition[] = [];
  for (const { parts, place, afterAnswer, window: plannedFor } of restores) {
    if (window > 0 && plannedFor > window) continue;
    const texts = parts.filter((part) => part.kind === "note" || part.repeat || !added.has(part.text));
    for (const { text } of texts) added.add(text);
    additions.push({ place, afterAnswer, texts: texts.map((part) => part.text) });
  }
  return additions;
}

/** The index of the message that takes the text. Messages that come later never change it. */
function targetOf(messages: AgentMessage[], { place, afterAnswer }: Addition): number {
  const prompt = place === "prompt" ? promptAfter(messages, afterAnswer) : -1;
  if (prompt >= 0) return prompt;
  const summary = messages.findLastIndex((message) => message.role === "compactionSummary");
  return summary >= 0 ? summary : messages.findIndex(isSentAsTheUsers);
}

/** The user's first message between the answer of this time and the next answer. */
function promptAfter(messages: AgentMessage[], answerTime: number): number {
  let prompt = -1;
  for (const [index, message] of messages.entries()) {
    if (message.role === "assistant" && message.timestamp > answerTime) break;
    if (message.role === "assistant") prompt = -1;
    else if (prompt < 0 && isSentAsTheUsers(message)) prompt = index;
  }
  return prompt;
}

/** Our text follows a summary, and goes before the user's own words. */
function join(message: AgentMessage, additions: Addition[]): AgentMessage {
  const ours = partsOf(additions);
  const [sent] = ours.length > 0 ? convertToLlm([message]) : [];
  if (sent?.role !== "user") return message;
  const own = typeof sent.content === "string" ? [asPart(sent.content)] : sent.content;
  return { ...sent, content: message.role === "compactionSummary" ? [...own, ...ours] : [...ours, ...own] };
}

function partsOf(additions: Addition[]) {
  return additions.flatMap((addition) => addition.texts.map(asPart));
}

function asPart(text: string) {
  return { type: "text" as const, text };
}
