// The text of Pi's messages, and the shape of our own.
import type { ContextEvent, SessionEntry } from "@earendil-works/pi-coding-agent";
import { RESTORE } from "./names.ts";
import type { Outgoing, Restore } from "./protocol.ts";

const BETWEEN_PARTS = "\n\n";

export type AgentMessage = ContextEvent["messages"][number];
type CustomMessage = Extract<AgentMessage, { role: "custom" }>;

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

export function haveSameText(left: AgentMessage[], right: AgentMessage[]): boolean {
  return left.length === right.length && left.every((m, at) => hasText(right[at], m.role, textOf(m)));
}

export function textLength(messages: AgentMessage[]): number {
  return messages.flatMap(textOf).reduce((sum, part) => sum + part.length, 0);
}

export function textOf(message: AgentMessage): string[] {
  // The system prompt travels with the host's facts, since older versions keep it out of the list.
  if (message.role === "system") return [];
  if (message.role === "bashExecution") return message.excludeFromContext ? [] : textParts(message.output);
  if (isOurs(message)) return partsOfRestore(message.content, message.details);
  return textParts("summary" in message ? message.summary : message.content);
}

export function hasText(message: AgentMessage | undefined, role: string | undefined, text: string[]): boolean {
  if (!message || message.role !== role) return false;
  const parts = textOf(message);
  return parts.length === text.length && parts.every((part, index) => part === text[index]);
}

export function isOurs(message: AgentMessage): message is CustomMessage & { customType: typeof RESTORE } {
  return message.role === "custom" && message.customType === RESTORE;
}

/** One string, since /export shows a list of parts as JSON. The lengths let us split it again. */
export function toCustomMessage({ parts, details }: Outgoing) {
  const lengths = parts.map((part) => part.length);
  return { customType: RESTORE, content: parts.join(BETWEEN_PARTS), details: { ...details, lengths }, display: true };
}

/** Format 1 stored a list of parts. A text that something has changed stays in one piece. */
export function partsOfRestore(content: unknown, details: unknown): string[] {
  const stored = textParts(content);
  const lengths = (details as Partial<Restore> | undefined)?.lengths;
  if (!Array.isArray(lengths) || stored.length !== 1) return stored;
  const text = stored[0] ?? "";
  let start = 0;
  const parts = lengths.map((length) => {
    const part = text.slice(start, start + length);
    start += length + BETWEEN_PARTS.length;
    return part;
  });
  return start === text.length + BETWEEN_PARTS.length ? parts : stored;
}
