// Shows each outgoing request to the sidecar, and mends it as the sidecar says.
import { setImmediate } from "node:timers/promises";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { type AgentMessage, haveSameText, textLength } from "../messages.ts";
import type { Handlers, Tapped } from "../pi/taps.ts";
import { modelFacts } from "./host.ts";
import { mend, ridersWithoutSidecar } from "./mend.ts";
import type { Answer, Relay, Urgency } from "./relay.ts";

export class RequestGuard implements Tapped {
  private readonly relay: Relay;
  private tapped = false;
  private lastWasUntouched = false;
  private toFindInPayload: string[] | undefined;

  constructor(relay: Relay) {
    this.relay = relay;
  }

  /** `handlers` turns the stored messages into the request: Pi's copy, after every extension. */
  async aroundContext(ctx: ExtensionContext, stored: AgentMessage[], handlers: Handlers): Promise<AgentMessage[]> {
    this.relay.ctx = ctx;
    this.relay.run.saw("context");
    // Most requests pass untouched, so the sidecar can do its work while Pi makes the copy.
    const early = this.lastWasUntouched && this.relay.supervisor.isUp && this.ask(stored, "needed");
    if (early) await setImmediate();
    this.tapped = true;
    const request = await handlers().finally(() => {
      this.tapped = false;
    });
    this.lastWasUntouched = attempt("compare requests", () => haveSameText(stored, request)) ?? false;
    if (early && this.lastWasUntouched) return this.mended(request, await early);
    const isShorter = () => textLength(request) < textLength(stored);
    const pruned = !this.lastWasUntouched && attempt("compare requests", isShorter);
    return this.mended(request, await this.ask(request, pruned ? "needed" : "if history is cut"));
  }

  /** Pi's own event, for a version in which the tap no longer works. */
  async unlessTapped(ctx: ExtensionContext, request: AgentMessage[]): Promise<AgentMessage[]> {
    return this.tapped ? request : this.aroundContext(ctx, request, async () => request);
  }

  messageSent(hasQueue: () => boolean): void {
    this.relay.run.messageSent(hasQueue);
  }

  /** An extension that is loaded before us may have rebuilt the payload without our text. */
  async checkPayload(payload: unknown): Promise<void> {
    const texts = this.toFindInPayload;
    if (!texts) return;
    this.toFindInPayload = undefined;
    const sent = JSON.stringify(payload) ?? "";
    const missing = texts.filter((text) => !sent.includes(JSON.stringify(text).slice(1, -1)));
    await this.relay.forward({ event: { type: "payload_checked", missing }, sameContext: true }, "never");
  }

  private ask(request: AgentMessage[], urgency: Urgency): Promise<Answer> {
    return this.relay.forward({ event: { type: "context" }, request }, urgency);
  }

  private mended(request: AgentMessage[], answer: Answer): AgentMessage[] {
    const { relay } = this;
    this.toFindInPayload = answer?.find((effect) => effect.type === "check_payload")?.texts ?? this.toFindInPayload;
    const mended = relay.essential("mend a request", () => {
      if (!answer) return mend(request, ridersWithoutSidecar(request, modelFacts(relay.ctx).window));
      const mending = answer.find((effect) => effect.type === "mend");
      return mending && mend(request, mending.riders);
    });
    return mended ?? request;
  }
}
