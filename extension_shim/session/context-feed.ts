// The messages of a request, described to the sidecar by what is new.
import { type AgentMessage, imagesIn, isOurs, otherBytes, textOf, usageOf, writtenIn } from "../messages.ts";
import type { ContextChange, Message } from "../protocol.ts";

type Described = Pick<Message, "role" | "parts" | "time" | "call">;

export class ContextFeed {
  private readonly sent: Described[] = [];

  get isEmpty(): boolean {
    return this.sent.length === 0;
  }

  /** Pi clones the messages for each request, so they are compared by their text and time. */
  next(messages: AgentMessage[]): ContextChange {
    const before = this.sent;
    let keep = 0;
    while (isSame(messages[keep], before[keep])) keep++;
    // A pruner shifts the rest. What the sidecar has already seen goes by its old index.
    const earlier = new Map<string, number>();
    for (let index = keep; index < before.length; index++) earlier.set(keyOf(before[index]), index);
    before.length = keep;
    const add = messages.slice(keep).map((message) => {
      const described = describe(message);
      before.push(described);
      const known = earlier.size > 0 ? earlier.get(keyOf(described)) : undefined;
      if (known !== undefined && described.parts.length > 0) return known;
      const sizes = { otherBytes: otherBytes(message), images: imagesIn(message), usage: usageOf(message) };
      return { ...described, ...sizes, ours: isOurs(message) };
    });
    return { keep, add };
  }
}

function describe(message: AgentMessage): Described {
  return {
    role: message.role,
    parts: textOf(message).concat(writtenIn(message)),
    time: Number(message.timestamp) || 0,
    call: message.role === "toolResult" ? String(message.toolCallId) : "",
  };
}

function isSame(message: AgentMessage | undefined, known: Described | undefined): boolean {
  if (!message || !known) return false;
  const { role, parts, time, call } = describe(message);
  if (role !== known.role || time !== known.time || call !== known.call) return false;
  return parts.length === known.parts.length && parts.every((part, index) => part === known.parts[index]);
}

function keyOf(described: Described | undefined): string {
  return `${described?.role}\0${described?.time}\0${described?.call}\0${described?.parts.join("\0")}`;
}
