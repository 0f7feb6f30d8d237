// The messages of a request, described to the sidecar by what is new.
import { type AgentMessage, hasText, isOurs, otherBytes, textOf } from "../messages.ts";
import type { ContextChange, Message } from "../protocol.ts";

type Described = Pick<Message, "role" | "parts" | "time">;

export class ContextFeed {
  private readonly sent: Described[] = [];

  get isEmpty(): boolean {
    return this.sent.length === 0;
  }

  /** Pi clones the messages for each request, so they are compared by their text and time. */
  next(messages: AgentMessage[]): ContextChange {
    const before = this.sent;
    let keep = 0;
    while (keep < messages.length && isSame(messages[keep], before[keep])) keep++;
    // A pruner shifts the rest. What the sidecar has already seen goes by its old index.
    const earlier = new Map<string, number>();
    for (let index = keep; index < before.length; index++) earlier.set(keyOf(before[index]), index);
    before.length = keep;
    const add = messages.slice(keep).map((message) => {
      const described = { role: message.role, parts: textOf(message), time: timeOf(message) };
      before.push(described);
      const known = earlier.size > 0 ? earlier.get(keyOf(described)) : undefined;
      if (known !== undefined && described.parts.length > 0) return known;
      return { ...described, otherBytes: otherBytes(message), ours: isOurs(message) };
    });
    return { keep, add };
  }
}

function isSame(message: AgentMessage | undefined, known: Described | undefined): boolean {
  if (!message || !known) return false;
  return timeOf(message) === known.time && hasText(message, known.role, known.parts);
}

function timeOf(message: AgentMessage): number {
  return Number(message.timestamp) || 0;
}

function keyOf(described: Described | undefined): string {
  return `${described?.role}\0${described?.time}\0${described?.parts.join("\0")}`;
}
