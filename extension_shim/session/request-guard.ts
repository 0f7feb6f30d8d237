// Shows each outgoing request to the sidecar, and adds the text that the sidecar gives.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { attempt, catchErrors } from "../failures.ts";
import { type AgentMessage, textLength, textOf } from "../messages.ts";
import { FILE_BLOCK, SKILL_BLOCK } from "../names.ts";
import { addToReserve } from "../pi/compaction-values.ts";
import { filtersOf } from "../pi/filters.ts";
import type { RequestObserver } from "../pi/patches.ts";
import type { Start } from "../protocol.ts";
import { startOf, withAdditions } from "./additions.ts";
import { newest, storedContext } from "./branch.ts";
import { countsOnlyStoredMessages, tokensIn, withRaisedUsage } from "./counting.ts";
import { modelFacts } from "./host.ts";
import { missingFrom } from "./payload.ts";
import type { Answer, Relay } from "./relay.ts";
import type { Urgency } from "./waiting.ts";
import { storedAdditions } from "./without-sidecar.ts";

export class RequestGuard implements RequestObserver {
  private readonly relay: Relay;
  private isInsidePatch = false;
  private hasAddedText = false;
  private toFindInPayload: string[] | undefined;

  constructor(relay: Relay) {
    this.relay = relay;
  }

  /** Returns the request with our text. `handlers` gives the request as every extension has left it. */
  async aroundContext(
    ctx: ExtensionContext,
    stored: AgentMessage[],
    handlers: () => Promise<AgentMessage[]>,
  ): Promise<AgentMessage[]> {
    const { relay } = this;
    relay.ctx = ctx;
    relay.run.saw("context");
    const request = await this.insidePatch(handlers);
    const start = relay.tryOrWarn("read a request", () => {
      relay.sync.host.noteRequest(ctx, request);
      return startOf(request, stored, () => this.isOwnSummary());
    });
    if (!start) return request;
    const urgency = attempt("weigh a request", () => this.urgencyOf(request, stored)) ?? "needed";
    const answer = await relay.forward({ event: { type: "context", start }, request }, urgency);
    this.toFindInPayload = answer?.find((effect) => effect.type === "check_payload")?.texts ?? this.toFindInPayload;
    return relay.tryOrWarn("add to a request", () => this.withOurText(request, start, answer)) ?? request;
  }

  /** Checks the provider's payload, which an extension may have rebuilt without our text, or have masked. */
  async aroundPayload(handlers: () => Promise<unknown>): Promise<unknown> {
    const payload = await this.insidePatch(handlers);
    await catchErrors("check a payload", () => this.checkPayload(payload))();
    return payload;
  }

  /** Adds our text from Pi's own event, in a version of Pi in which our wrapper no longer works. */
  async onContextEvent(ctx: ExtensionContext, request: AgentMessage[]): Promise<AgentMessage[]> {
    if (this.isInsidePatch) return request;
    return this.aroundContext(ctx, storedContext(ctx.sessionManager), async () => request);
  }

  /**
   * Checks the payload from Pi's own event, where our wrapper no longer works.
   * The handler is needed in any case: Pi shows the payload to nobody unless some extension handles this event.
   */
  async onPayloadEvent(payload: unknown): Promise<void> {
    if (!this.isInsidePatch) await this.checkPayload(payload);
  }

  private async insidePatch<T>(handlers: () => Promise<T>): Promise<T> {
    this.isInsidePatch = true;
    try {
      return await handlers();
    } finally {
      this.isInsidePatch = false;
    }
  }

  private async checkPayload(payload: unknown): Promise<void> {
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

  private urgencyOf(request: AgentMessage[], stored: AgentMessage[]): Urgency {
    if (this.relay.supervisor.isUp) return "needed";
    const isPruned = textLength(request) < textLength(stored);
    if (isPruned) return "needed";
    return this.mayHoldALoad(request) ? "unless setting up" : "if history is cut";
  }

  /**
   * Whether the request may have loaded a file, so that Pi should wait for the sidecar.
   * A load is judged while it is fresh. Later, its file may have changed, or a filter's work may be gone.
   */
  private mayHoldALoad(request: AgentMessage[]): boolean {
    if (request.some(({ role }) => role === "toolResult" || role === "bashExecution")) return true;
    const texts = request.flatMap(textOf);
    if (texts.some((text) => text.includes(FILE_BLOCK))) return true;
    // A skill block says itself what it loaded, unless a filter has changed it.
    if (filtersOf(this.relay.ctx.sessionManager).length === 0) return false;
    return texts.some((text) => text.includes(SKILL_BLOCK));
  }

  private withOurText(request: AgentMessage[], start: Start, answer: Answer): AgentMessage[] {
    const { sessionManager } = this.relay.ctx;
    const added = answer ? answer.find((effect) => effect.type === "add_to_request") : this.stored(request, start);
    // With the guard off there is no such effect, and our messages stay in the request.
    if (!added) return request;
    const tokens = tokensIn(added.additions);
    if (tokens > 0 || this.hasAddedText) {
      const uncounted = () => (countsOnlyStoredMessages(sessionManager) ? tokens : 0);
      attempt("make Pi count our text", () => addToReserve(sessionManager, uncounted));
    }
    this.hasAddedText = tokens > 0;
    return withRaisedUsage(withAdditions(request, added.additions, start), added.uncountedTokens);
  }

  private stored(request: AgentMessage[], start: Start) {
    const { ctx, sync } = this.relay;
    const recipient = { ...modelFacts(ctx), ...sync.host.project, filters: filtersOf(ctx.sessionManager) };
    return storedAdditions(ctx.sessionManager, request, start, recipient);
  }
}
