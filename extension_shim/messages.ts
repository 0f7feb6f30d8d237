// The text of Pi's messages, and which messages and entries are ours.
import type { ContextEvent, SessionEntry } from "@earendil-works/pi-coding-agent";
import { PREFIX, RESTORE } from "./names.ts";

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

export function hasText(message: AgentMessage | undefined, role: string | undefined, text: string[]): boolean {
  if (!message || message.role !== role) return false;
  const parts = textOf(message);
  return parts.length === text.length && parts.every((part, index) => part === text[index]);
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

/** The size of what is not text. */
export function otherBytes(message: AgentMessage): number {
  if (message.role === "system" || !("content" in message) || !Array.isArray(message.content)) return 0;
  let bytes = 0;
  for (const part of message.content) {
    if (part?.type === "image") bytes += IMAGE_BYTES;
    if (part?.type === "thinking") bytes += Buffer.byteLength(String(part.thinking ?? ""));
    if (part?.type === "toolCall") bytes += Buffer.byteLength(JSON.stringify(part.arguments ?? {}));
  }
  return bytes;
}
