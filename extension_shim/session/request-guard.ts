// Shows each outgoing request to the sidecar, and adds the text that the sidecar gives.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { type AgentMessage, textLength } from "../messages.ts";
import type { Handlers, Tapped } from "../pi/taps.ts";
import { additionsWithoutSidecar, withAdditions } from "./additions.ts";
import { storedRestores } from "./branch.ts";
import { modelFacts } from "./host.ts";
import type { Answer, Relay } from "./relay.ts";

export class RequestGuard implements Tapped {
  private readonly relay: Relay;
  private tapped = false;
  private toFindInPayload: string[] | undefined;

  constructor(relay: Relay) {
    this.relay = relay;
  }

  /** `handlers` turns the stored messages into the request: Pi's copy, after every extension. */
  async aroundContext(ctx: ExtensionContext, stored: AgentMessage[], handlers: Handlers): Promise<AgentMessage[]> {
    const { relay } = this;
    relay.ctx = ctx;
    relay.run.saw("context");
    this.tapped = true;
    const request = await handlers().finally(() => {
      this.tapped = false;
    });
    const isPruned = attempt("compare requests", () => textLength(request) < textLength(stored));
    const answer = await relay.forward(
      { event: { type: "context" }, request },
      isPruned ? "needed" : "if history is cut",
    );
    this.toFindInPayload = answer?.find((effect) => effect.type === "check_payload")?.texts ?? this.toFindInPayload;
    return relay.essential("add to a request", () => this.withOurText(request, answer)) ?? request;
  }

  /** Pi's own event, for a version in which the tap no longer works. */
  async unlessTapped(ctx: ExtensionContext, request: AgentMessage[]): Promise<AgentMessage[]> {
    return this.tapped ? request : this.aroundContext(ctx, request, async () => request);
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

  private withOurText(request: AgentMessage[], answer: Answer): AgentMessage[] {
    const { ctx } = this.relay;
    if (!answer) {
      const restores = storedRestores(ctx.sessionManager);
      return withAdditions(request, additionsWithoutSidecar(restores, modelFacts(ctx).window));
    }
    // With the guard off there is no such effect, and our messages stay in the request.
    const effect = answer.find((effect) => effect.type === "add_to_request");
    return effect ? withAdditions(request, effect.additions) : request;
  }
}
