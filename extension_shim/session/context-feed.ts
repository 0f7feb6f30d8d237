// The messages of a request, described to the sidecar by what is new.
import { isDeepStrictEqual } from "node:util";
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

/** Pi clones the messages for each request, so one is known again by these. */
type Identity = Pick<Message, "role" | "time" | "call" | "parts" | "calls">;

export class ContextFeed {
  private sent: Identity[] = [];

  get isEmpty(): boolean {
    return this.sent.length === 0;
  }

  next(messages: AgentMessage[]): ContextChange {
    const before = this.sent;
    const identities = messages.map(identityOf);
    this.sent = identities;
    let keep = 0;
    while (isSame(identities[keep], before[keep])) keep++;

    // A pruner shifts the rest. What the sidecar has already seen goes by its old index.
    const oldIndexes = new Map(before.slice(keep).map((identity, n) => [keyOf(identity), keep + n]));
    const add = messages.slice(keep).map((message) => {
      const identity = identityOf(message);
      const oldIndex = oldIndexes.get(keyOf(identity));
      // Two messages with no text can still differ, as in their images.
      const isKnown = oldIndex !== undefined && identity.parts.length > 0 && isSame(identity, before[oldIndex]);
      return isKnown ? oldIndex : { ...identity, ...measuresOf(message) };
    });
    return { keep, add };
  }
}

function identityOf(message: AgentMessage): Identity {
  return {
    role: message.role,
    time: Number(message.timestamp) || 0,
    call: message.role === "toolResult" ? String(message.toolCallId) : "",
    parts: textOf(message),
    calls: callsIn(message).map((call) => ({
      id: String(call.id),
      tool: String(call.name),
      arguments: flatArguments(call.arguments),
    })),
  };
}

function measuresOf(message: AgentMessage): Omit<Message, keyof Identity> {
  return { otherBytes: otherBytes(message), images: imagesIn(message), usage: usageOf(message), ours: isOurs(message) };
}

function isSame(one: Identity | undefined, other: Identity | undefined): boolean {
  return one !== undefined && isDeepStrictEqual(one, other);
}

function keyOf({ role, time, call }: Identity): string {
  return `${role} ${time} ${call}`;
}
