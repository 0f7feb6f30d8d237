// Shows each outgoing request to the sidecar, and mends it as the sidecar says.
import { setImmediate } from "node:timers/promises";
import { attempt } from "../failures.ts";
import type { Handlers } from "../pi/taps.ts";
import type { Effect } from "../protocol.ts";
import { type AgentMessage, haveSameText, mend, textLength } from "./messages.ts";
import type { Relay, Urgency } from "./relay.ts";

export class RequestGuard {
  private readonly relay: Relay;
  private tapped = false;
  private lastWasUntouched = false;

  constructor(relay: Relay) {
    this.relay = relay;
  }

  /** `handlers` turns the stored messages into the request: Pi's copy, after every extension. */
  async around(stored: AgentMessage[], handlers: Handlers): Promise<AgentMessage[]> {
    this.relay.run.requestStarted();
    // Most requests pass untouched, so the sidecar can do its work while Pi makes the copy.
    const early = this.lastWasUntouched && this.relay.supervisor.isUp && this.ask(stored, "needed");
    if (early) await setImmediate();
    this.tapped = true;
    const request = await handlers().finally(() => {
      this.tapped = false;
    });
    this.lastWasUntouched = attempt(() => haveSameText(stored, request)) ?? false;
    if (early && this.lastWasUntouched) return mended(request, await early);
    const pruned = !this.lastWasUntouched && attempt(() => textLength(request) < textLength(stored));
    return mended(request, await this.ask(request, pruned ? "needed" : "if history is cut"));
  }

  /** Pi's own event, for a version in which the tap no longer works. */
  async unlessTapped(request: AgentMessage[]): Promise<AgentMessage[]> {
    return this.tapped ? request : this.around(request, async () => request);
  }

  private ask(request: AgentMessage[], urgency: Urgency): Promise<Effect[]> {
    return this.relay.forward({ event: { type: "context" }, request }, urgency);
  }
}

function mended(request: AgentMessage[], effects: Effect[]): AgentMessage[] {
  const mending = effects.find((effect) => effect.type === "mend");
  return (mending && attempt(() => mend(request, mending))) ?? request;
}
