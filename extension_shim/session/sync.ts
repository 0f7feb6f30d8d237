// One session's calls to the sidecar. Each carries only what that sidecar has not seen.
import { randomUUID } from "node:crypto";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AgentMessage } from "../messages.ts";
import type { Call, Effect, Host } from "../protocol.ts";
import type { SidecarProcess } from "../sidecar/process.ts";
import { storedContext } from "./branch.ts";
import { ContextFeed } from "./context-feed.ts";
import { EntryFeed } from "./entries.ts";
import { hostFacts, modelFacts, wasAskedAboutTrust } from "./host.ts";
import type { RunPhase } from "./run-phase.ts";

export interface Occasion {
  event: Call["event"];
  /** The outgoing request. Without it, the session's stored context is sent. */
  request?: AgentMessage[];
  /** The message that is about to start a run, and is not stored yet. */
  prompt?: AgentMessage;
  /** The event is about the request that was last sent. */
  sameContext?: true;
}

interface Opened {
  sidecar: SidecarProcess;
  host: string;
  entries: EntryFeed;
  context: ContextFeed;
}

export class SessionSync {
  /** The outputs of calls made inside another tool, which Pi does not store. */
  readonly nestedOutputs = new Map<string, string>();
  private readonly pi: ExtensionAPI;
  private readonly run: RunPhase;
  private readonly session: string;
  private readonly askedAboutTrust: boolean;
  private opened: Opened | undefined;
  private readEarly: EntryFeed | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, run: RunPhase) {
    this.pi = pi;
    this.run = run;
    // One process can have the same session file open twice.
    this.session = `${ctx.sessionManager.getSessionId()}/${randomUUID().slice(0, 8)}`;
    this.askedAboutTrust = wasAskedAboutTrust(ctx);
  }

  async call(sidecar: SidecarProcess, ctx: ExtensionContext, occasion: Occasion): Promise<Effect[]> {
    const opened = this.opened?.sidecar === sidecar ? this.opened : this.open(sidecar, ctx);
    const news = opened.entries.next();
    if (!news) {
      this.opened = undefined;
      return this.call(sidecar, ctx, occasion);
    }
    const { event, request, prompt, sameContext } = occasion;
    // A sidecar that has just been restarted has no last request.
    const messages =
      sameContext && !opened.context.isEmpty ? undefined : (request ?? storedContext(ctx.sessionManager));
    const facts = modelFacts(ctx);
    const effects = await sidecar.call({
      session: this.session,
      event,
      phase: this.run.phase,
      queued: ctx.hasPendingMessages(),
      ...facts,
      ...opened.entries.sizes.facts(ctx, facts.model),
      ...news,
      ...(request || sameContext ? {} : this.changedHost(opened, ctx)),
      context: messages ? opened.context.next(prompt ? [...messages, prompt] : messages) : null,
    });
    // Effects meant for a branch that Pi has left since must not land on the new one.
    return this.opened === opened ? effects : [];
  }

  get lacksOnlyTheAnswer(): boolean {
    return this.opened?.entries.lacksOnlyTheAnswer ?? false;
  }

  /** For while Pi waits for the sidecar to start. */
  readAhead(ctx: ExtensionContext): void {
    this.readEarly ??= this.read(ctx, hostFacts(this.pi, ctx, this.askedAboutTrust));
  }

  /** The next call starts from the whole branch again. */
  forget(): void {
    this.opened = undefined;
    this.readEarly = undefined;
  }

  close(): void {
    this.opened?.sidecar.call({ session: this.session, event: { type: "close" } }).catch(() => {});
    this.forget();
  }

  private open(sidecar: SidecarProcess, ctx: ExtensionContext): Opened {
    const host = hostFacts(this.pi, ctx, this.askedAboutTrust);
    // Calls are answered in order. If this one fails, so does the next, which is waited for.
    sidecar.call({ session: this.session, event: { type: "open" }, host }).catch(() => {});
    const entries = this.readEarly ?? this.read(ctx, host);
    this.readEarly = undefined;
    this.opened = { sidecar, host: JSON.stringify(host), entries, context: new ContextFeed() };
    return this.opened;
  }

  private read(ctx: ExtensionContext, { skills }: Host): EntryFeed {
    return new EntryFeed(ctx.sessionManager, this.nestedOutputs, skills);
  }

  private changedHost(opened: Opened, ctx: ExtensionContext): Partial<Call> {
    const host = hostFacts(this.pi, ctx, this.askedAboutTrust);
    const known = opened.host;
    opened.host = JSON.stringify(host);
    return opened.host === known ? {} : { host };
  }
}
