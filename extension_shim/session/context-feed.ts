// The messages of a request, described to the sidecar by what is new.
import {
  type AgentMessage,
  callsIn,
  flatArguments,
  imagesIn,
  isOurs,
  otherBytes,
  textOf,
  usageOf,
} from "../messages.ts";
import type { ContextChange, Message } from "../protocol.ts";

/** Pi clones the messages for each request, so one is known again by these values. */
type Signature = [role: string, time: number, call: string, ...textsAndArguments: unknown[]];

export class ContextFeed {
  private readonly sent: Signature[] = [];

  get isEmpty(): boolean {
    return this.sent.length === 0;
  }

  next(messages: AgentMessage[]): ContextChange {
    let keep = 0;
    while (isSame(messages[keep], this.sent[keep])) keep++;

    // A pruner shifts the rest. What the sidecar has already seen goes by its old index.
    const rest = this.sent.splice(keep);
    const places = new Map(rest.map((signature, place) => [keyOf(signature), place]));
    const add = messages.slice(keep).map((message) => {
      const signature = signatureOf(message);
      this.sent.push(signature);
      const place = places.get(keyOf(signature)) ?? -1;
      // Two messages with no text can still differ, as in their images.
      const isKnown = textOf(message).length > 0 && isSame(message, rest[place]);
      return isKnown ? keep + place : describe(message, signature);
    });
    return { keep, add };
  }
}

function signatureOf(message: AgentMessage): Signature {
  const answered = message.role === "toolResult" ? String(message.toolCallId) : "";
  const signature: Signature = [message.role, Number(message.timestamp) || 0, answered, ...textOf(message)];
  for (const call of callsIn(message)) signature.push(call.id, ...Object.values(flatArguments(call.arguments)));
  return signature;
}

function isSame(message: AgentMessage | undefined, known: Signature | undefined): boolean {
  if (!message || !known) return false;
  const signature = signatureOf(message);
  return signature.length === known.length && signature.every((value, index) => value === known[index]);
}

function keyOf([role, time, call]: Signature): string {
  return `${role} ${time} ${call}`;
}

function describe(message: AgentMessage, [role, time, call]: Signature): Message {
  return {
    role,
    time,
    call,
    failed: message.role === "toolResult" && Boolean(message.isError),
    parts: textOf(message),
    calls: callsIn(message).map(({ id, name, arguments: given }) => ({
      id: String(id),
      tool: String(name),
      arguments: flatArguments(given),
    })),
    otherBytes: otherBytes(message),
    images: imagesIn(message),
    usage: usageOf(message),
    ours: isOurs(message),
  };
}
