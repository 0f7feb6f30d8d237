// Shows each outgoing request to the sidecar, and adds the text that the sidecar gives.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { type AgentMessage, textLength, textOf } from "../messages.ts";
import { canFilter } from "../pi/filters.ts";
import type { Handlers, RequestObserver } from "../pi/patches.ts";
import type { Start } from "../protocol.ts";
import { startOf, withAdditions } from "./additions.ts";
import { newest, storedContext } from "./branch.ts";
import { modelFacts } from "./host.ts";
import { missingFrom } from "./payload.ts";
import type { Answer, Relay, Urgency } from "./relay.ts";
import { storedAdditions } from "./without-sidecar.ts";

export class RequestGuard implements RequestObserver {
  private readonly relay: Relay;
  private isInsidePatch = false;
  private toFindInPayload: string[] | undefined;

  constructor(relay: Relay) {
    this.relay = relay;
  }

  /** `handlers` turns the stored messages into the request: Pi's copy, after every extension. */
  async aroundContext(ctx: ExtensionContext, stored: AgentMessage[], handlers: Handlers): Promise<AgentMessage[]> {
    const { relay } = this;
    relay.ctx = ctx;
    relay.run.saw("context");
    this.isInsidePatch = true;
    const request = await handlers().finally(() => {
      this.isInsidePatch = false;
    });
    const start = relay.tryOrWarn("read a request", () => startOf(request, stored, () => this.isOwnSummary()));
    if (!start) return request;
    const urgency = relay.supervisor.isUp
      ? "needed"
      : attempt("weigh a request", () => this.urgencyOf(request, stored));
    const answer = await relay.forward({ event: { type: "context", start }, request }, urgency ?? "needed");
    this.toFindInPayload = answer?.find((effect) => effect.type === "check_payload")?.texts ?? this.toFindInPayload;
    return relay.tryOrWarn("add to a request", () => this.withOurText(request, start, answer)) ?? request;
  }

  /** Pi's own event, for a version in which the patch no longer works. */
  async unlessPatched(ctx: ExtensionContext, request: AgentMessage[]): Promise<AgentMessage[]> {
    return this.isInsidePatch
      ? request
      : this.aroundContext(ctx, storedContext(ctx.sessionManager), async () => request);
  }

  /** An extension that is loaded before us may have rebuilt the payload without our text. */
  async checkPayload(payload: unknown): Promise<void> {
    const texts = this.toFindInPayload;
    if (!texts) return;
    this.toFindInPayload = undefined;
    const missing = missingFrom(payload, texts);
    await this.relay.forward({ event: { type: "payload_checked", missing }, sameContext: true }, "never");
  }

  private isOwnSummary(): boolean {
    const last = newest(this.relay.ctx.sessionManager, (entry) => entry.type === "compaction");
    return last?.type === "compaction" && last.fromHook === true;
  }

  /** A load is judged while it is fresh: later, its file may have changed, or a filter's work be gone. */
  private urgencyOf(request: AgentMessage[], stored: AgentMessage[]): Urgency {
    if (textLength(request) < textLength(stored)) return "needed";
    const hasResult = request.some(({ role }) => role === "toolResult" || role === "bashExecution");
    const hasSkill = request.flatMap(textOf).some((text) => text.includes("<skill name="));
    return hasResult || (hasSkill && canFilter(this.relay.ctx.sessionManager))
      ? "unless setting up"
      : "if history is cut";
  }

  private withOurText(request: AgentMessage[], start: Start, answer: Answer): AgentMessage[] {
    const { ctx } = this.relay;
    if (!answer) {
      const facts = { ...modelFacts(ctx), canFilter: canFilter(ctx.sessionManager) };
      return withAdditions(request, storedAdditions(ctx.sessionManager, request, start, facts), start);
    }
    // With the guard off there is no such effect, and our messages stay in the request.
    const effect = answer.find((effect) => effect.type === "add_to_request");
    return effect ? withAdditions(request, effect.additions, start) : request;
  }
}
