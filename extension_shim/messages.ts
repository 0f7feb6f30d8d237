// The text of Pi's messages, and which messages and entries are ours.
import type { ContextEvent, SessionEntry } from "@earendil-works/pi-coding-agent";
import { PREFIX, RESTORE } from "./names.ts";
import type { Usage } from "./protocol.ts";

// Pi's own estimate for an image is 1,200 tokens.
const IMAGE_BYTES = 4_800;

export type AgentMessage = ContextEvent["messages"][number];

export function messageOf(entry: SessionEntry | undefined): AgentMessage | undefined {
  return entry?.type === "message" ? entry.message : undefined;
}

export function textParts(content: unknown): string[] {
  if (typeof content === "string") return [content];
  const parts: string[] = [];
  if (Array.isArray(content)) {
    for (const part of content) if (part?.type === "text" && typeof part.text === "string") parts.push(part.text);
  }
  return parts;
}

export function textLength(messages: AgentMessage[]): number {
  return messages.flatMap(textOf).reduce((sum, part) => sum + part.length, 0);
}

export function textOf(message: AgentMessage): string[] {
  // The system prompt travels with the host's facts, since older versions keep it out of the list.
  if (message.role === "system") return [];
  if (message.role === "bashExecution") return message.excludeFromContext ? [] : textParts(message.output);
  return textParts("summary" in message ? message.summary : message.content);
}

/** What an answer has the model put in a file: by `write`, or inside a command. */
export function writtenIn(message: AgentMessage): string[] {
  if (message.role !== "assistant" || !Array.isArray(message.content)) return [];
  const given = message.content.map(
    (part) => part?.type === "toolCall" && (part.arguments?.content ?? part.arguments?.command),
  );
  return given.filter((text) => typeof text === "string");
}

/** Null for a message that is no answer, or is one that failed. */
export function usageOf(message: AgentMessage): Usage | null {
  if (message.role !== "assistant" || ["error", "aborted"].includes(message.stopReason)) return null;
  const { provider, model, usage } = message;
  const input = Math.round(usage?.input + usage?.cacheRead + usage?.cacheWrite) || 0;
  return { model: `${provider}/${model}`, input, output: Math.round(usage?.output) || 0 };
}

export function imagesIn(message: AgentMessage): number {
  const parts: unknown = "content" in message && message.content;
  return Array.isArray(parts) ? parts.filter((part) => part?.type === "image").length : 0;
}

export function isSentAsTheUsers(message: AgentMessage): boolean {
  if (message.role === "bashExecution") return !message.excludeFromContext;
  return message.role === "user" || message.role === "custom" || message.role === "branchSummary";
}

export function isOurs(message: AgentMessage): boolean {
  return message.role === "custom" && message.customType === RESTORE;
}

export function isOurEntry(entry: SessionEntry | undefined): boolean {
  return entry !== undefined && "customType" in entry && String(entry.customType).startsWith(PREFIX);
}

/** The size of all but `textOf` and `writtenIn`. */
export function otherBytes(message: AgentMessage): number {
  if (message.role === "system" || !("content" in message) || !Array.isArray(message.content)) return 0;
  let bytes = imagesIn(message) * IMAGE_BYTES - Buffer.byteLength(writtenIn(message).join(""));
  for (const part of message.content) {
    if (part?.type === "thinking") bytes += Buffer.byteLength(String(part.thinking ?? ""));
    if (part?.type === "toolCall") bytes += Buffer.byteLength(JSON.stringify(part.arguments ?? {}));
  }
  return bytes;
}
