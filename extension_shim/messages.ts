// The text of Pi's messages, and which messages and entries are ours.
import type { ToolCall } from "@earendil-works/pi-ai";
import type { ContextEvent, SessionEntry } from "@earendil-works/pi-coding-agent";
import { PREFIX, READ, RESTORE } from "./names.ts";
import type { Usage } from "./protocol.ts";

// Pi's own estimate for an image is 1,200 tokens.
const IMAGE_BYTES = 4_800;

export type AgentMessage = ContextEvent["messages"][number];

export function messageOf(entry: SessionEntry | undefined): AgentMessage | undefined {
  return entry?.type === "message" ? entry.message : undefined;
}

export function textParts(content: unknown): string[] {
  if (typeof content === "string") return [content];
  if (!Array.isArray(content)) return [];
  const parts: string[] = [];
  for (const part of content) {
    if (part?.type === "text" && typeof part.text === "string") parts.push(part.text);
  }
  return parts;
}

export function textOf(message: AgentMessage): string[] {
  // The system prompt travels with the host's facts, since older versions keep it out of the list.
  if (message.role === "system") return [];
  if (message.role === "bashExecution") return message.excludeFromContext ? [] : textParts(message.output);
  return textParts("summary" in message ? message.summary : message.content);
}

export function textLength(messages: AgentMessage[]): number {
  return messages.flatMap(textOf).reduce((sum, part) => sum + part.length, 0);
}

/** Returns the text of a request's system messages, which an extension can change like any other. */
export function systemText(request: AgentMessage[]): string {
  const texts: string[] = [];
  // A later message replaces a section by its name, and null removes one.
  const sections: Record<string, string | null> = {};
  for (const message of request) {
    if (message.role !== "system") continue;
    texts.push(...textParts(message.content));
    Object.assign(sections, message.sections);
  }
  return [...texts, ...Object.values(sections)].filter(Boolean).join("\n");
}

export function callsIn(message: AgentMessage): ToolCall[] {
  if (message.role !== "assistant" || !Array.isArray(message.content)) return [];
  return message.content.filter((part) => part?.type === "toolCall");
}

/** Lists and objects become JSON, since arguments can be nested deeper than the sidecar parses. */
export function flatArguments(given: object | undefined): Record<string, unknown> {
  const flat: Record<string, unknown> = { ...given };
  for (const [key, value] of Object.entries(flat)) {
    if (typeof value === "object" && value !== null) flat[key] = JSON.stringify(value);
  }
  return flat;
}

/** Returns what an answer reports of its size. It is null for any other message, and for a failed answer. */
export function usageOf(message: AgentMessage): Usage | null {
  if (message.role !== "assistant") return null;
  if (message.stopReason === "error" || message.stopReason === "aborted") return null;
  const { provider, model, usage } = message;
  // A missing number makes the sum NaN, which counts as no usage.
  const input = Math.round(usage?.input + usage?.cacheRead + usage?.cacheWrite) || 0;
  return { model: `${provider}/${model}`, input, output: Math.round(usage?.output) || 0 };
}

export function imagesIn(message: AgentMessage): number {
  const parts: unknown = "content" in message && message.content;
  return Array.isArray(parts) ? parts.filter((part) => part?.type === "image").length : 0;
}

/** Returns the size of all that `textOf` leaves out: images, thinking and tool calls. */
export function otherBytes(message: AgentMessage): number {
  let bytes = imagesIn(message) * IMAGE_BYTES;
  if (message.role !== "assistant" || !Array.isArray(message.content)) return bytes;
  for (const part of message.content) {
    if (part?.type === "thinking") bytes += Buffer.byteLength(String(part.thinking ?? ""));
    if (part?.type === "toolCall") bytes += Buffer.byteLength(JSON.stringify(part.arguments ?? {}));
  }
  return bytes;
}

export function isSentAsTheUsers(message: AgentMessage): boolean {
  if (message.role === "bashExecution") return !message.excludeFromContext;
  return ["user", "custom", "branchSummary"].includes(message.role);
}

export function isOurs(message: AgentMessage): boolean {
  return message.role === "custom" && message.customType === RESTORE;
}

export function isOurEntry(entry: SessionEntry | undefined): boolean {
  if (!entry || !("customType" in entry)) return false;
  return String(entry.customType).startsWith(PREFIX);
}

/** Returns the id of the entry that one of our `read` entries is about. Any other entry has none. */
export function sourceOf(entry: SessionEntry): string | undefined {
  if (entry.type !== "custom" || entry.customType !== READ) return undefined;
  const { source } = Object(entry.data);
  return typeof source === "string" && source ? source : undefined;
}
