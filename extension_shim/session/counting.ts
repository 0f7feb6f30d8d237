// Makes Pi count our text, which is in no message that Pi has stored (SPEC.md, "Pi counts our text").
import { calculateContextTokens } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, messageOf, usageOf } from "../messages.ts";
import { SEEN } from "../names.ts";
import type { Addition, Seen } from "../protocol.ts";
import { dataOf } from "../restores.ts";
import { newestFirst, type SessionManager } from "./branch.ts";

// The rate at which Pi sizes new text when it caps an answer.
const BYTES_PER_TOKEN = 3.5;

export function tokensIn(additions: Addition[]): number {
  const bytes = additions.map(({ beforeSummary, text }) => Buffer.byteLength(beforeSummary + text));
  return Math.ceil(bytes.reduce((sum, size) => sum + size, 0) / BYTES_PER_TOKEN);
}

/**
 * Adds tokens to the last answer's usage, in the outgoing copy only. Pi caps the next answer by that
 * usage, which knows nothing of text that we have added since. The usage itself is never sent.
 */
export function withRaisedUsage(request: AgentMessage[], tokens: number): AgentMessage[] {
  const index = tokens === 0 ? -1 : request.findLastIndex((message) => usageOf(message)?.input);
  const answer = request[index];
  if (answer?.role !== "assistant") return request;
  const total = calculateContextTokens(answer.usage);
  return request.with(index, { ...answer, usage: { ...answer.usage, totalTokens: Math.max(1, total + tokens) } });
}

/** Whether Pi holds only its stored messages against its threshold, as it has no usage to go by. */
export function countsOnlyStoredMessages(manager: SessionManager): boolean {
  for (const entry of newestFirst(manager)) {
    // The restores have ended, so there is nothing to count.
    if (entry.type === "compaction") return false;
    if (entry.type === "context_edit") return true;
    const message = messageOf(entry);
    const usage = message && usageOf(message);
    if (usage) return usage.input === 0;
  }
  return false;
}

/** Returns the numbers of the restores that a request has carried before the model's last answer. */
export function answeredRestores(manager: SessionManager): Set<number> {
  const numbers = new Set<number>();
  let isAnswered = false;
  for (const entry of newestFirst(manager)) {
    if (entry.type === "compaction") break;
    const message = messageOf(entry);
    if (message && usageOf(message)) isAnswered = true;
    const anchors = isAnswered ? dataOf<Seen>(entry, SEEN)?.anchors : undefined;
    for (const number of Object.keys(anchors ?? {})) numbers.add(Number(number));
  }
  return numbers;
}
