// The messages of a request: described to the sidecar by what is new, and mended as it says.
import type { ContextEvent } from "@earendil-works/pi-coding-agent";
import { RESTORE } from "./names.ts";
import type { ContextChange, Mend, Message, Outgoing } from "./protocol.ts";

// Pi's own estimate for an image is 1,200 tokens.
const IMAGE_BYTES = 4_800;

export type AgentMessage = ContextEvent["messages"][number];
type Described = Pick<Message, "role" | "parts">;

export function textParts(content: unknown): string[] {
  if (typeof content === "string") return [content];
  const parts: string[] = [];
  if (Array.isArray(content)) {
    for (const part of content) if (part?.type === "text" && typeof part.text === "string") parts.push(part.text);
  }
  return parts;
}

export function haveSameText(left: AgentMessage[], right: AgentMessage[]): boolean {
  return left.length === right.length && left.every((m, at) => isSame(right[at], { role: m.role, parts: textOf(m) }));
}

export function textLength(messages: AgentMessage[]): number {
  return messages.flatMap(textOf).reduce((sum, part) => sum + part.length, 0);
}

export class ContextFeed {
  private sent: Described[] = [];

  /** Pi clones the messages for each request, so they are compared by their text. */
  next(messages: AgentMessage[]): ContextChange {
    const before = this.sent;
    let keep = 0;
    while (keep < messages.length && isSame(messages[keep], before[keep])) keep++;
    // A pruner shifts the rest. What the sidecar has already seen goes by its old index.
    const earlier = new Map<string, number>();
    for (let index = keep; index < before.length; index++) earlier.set(keyOf(before[index]), index);
    before.length = keep;
    const add = messages.slice(keep).map((message) => {
      const described = { role: message.role, parts: textOf(message) };
      before.push(described);
      const known = earlier.size > 0 ? earlier.get(keyOf(described)) : undefined;
      const ours = message.role === "custom" && message.customType === RESTORE;
      if (known !== undefined && !ours && described.parts.length > 0) return known;
      return { ...described, otherBytes: otherBytes(message), restore: ours ? message.details : null };
    });
    return { keep, add };
  }
}

export function toCustomMessage({ parts, details }: Outgoing) {
  return {
    customType: RESTORE,
    content: parts.map((text) => ({ type: "text" as const, text })),
    details,
    display: true,
  };
}

export function mend(messages: AgentMessage[], { insertAt, insert, trims }: Mend): AgentMessage[] {
  const keptParts = new Map(trims.map(({ index, keep }) => [index, keep]));
  const trimmed = messages.map((message, index): AgentMessage[] => {
    const keep = keptParts.get(index);
    if (!keep || message.role !== "custom") return [message];
    const parts = textParts(message.content).filter((_, number) => keep.includes(number));
    return parts.length > 0 ? [{ ...message, content: toCustomMessage({ parts, details: {} }).content }] : [];
  });
  const copies = insert.map((copy): AgentMessage => ({ role: "custom", ...toCustomMessage(copy), timestamp: 0 }));
  return trimmed.toSpliced(insertAt, 0, copies).flat();
}

function textOf(message: AgentMessage): string[] {
  // The system prompt travels with the host's facts, since older versions keep it out of the list.
  if (message.role === "system") return [];
  if (message.role === "bashExecution") return message.excludeFromContext ? [] : textParts(message.output);
  return textParts("summary" in message ? message.summary : message.content);
}

function isSame(message: AgentMessage | undefined, known: Described | undefined): boolean {
  if (!message || message.role !== known?.role) return false;
  const parts = textOf(message);
  return parts.length === known.parts.length && parts.every((part, index) => part === known.parts[index]);
}

function keyOf(described: Described | undefined): string {
  return `${described?.role}\0${described?.parts.join("\0")}`;
}

function otherBytes(message: AgentMessage): number {
  if (message.role === "system" || !("content" in message) || !Array.isArray(message.content)) return 0;
  let bytes = 0;
  for (const part of message.content) {
    if (part.type === "image") bytes += IMAGE_BYTES;
    if (part.type === "thinking") bytes += Buffer.byteLength(part.thinking ?? "");
    if (part.type === "toolCall") bytes += Buffer.byteLength(JSON.stringify(part.arguments ?? {}));
  }
  return bytes;
}
