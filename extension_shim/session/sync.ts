// One session's calls to the sidecar. Each carries only what that sidecar has not seen.
import { randomUUID } from "node:crypto";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, isOurEntry } from "../messages.ts";
import { canFilter } from "../pi/filters.ts";
import type { Call, Effect } from "../protocol.ts";
import type { SidecarProcess } from "../sidecar/process.ts";
import { lastCheckpoint, newest, storedContext } from "./branch.ts";
import { ContextFeed } from "./context-feed.ts";
import { EntryFeed } from "./entries.ts";
import { hostFacts, modelFacts, wasAskedAboutTrust } from "./host.ts";
import type { RunPhase } from "./run-phase.ts";

export interface PendingEvent {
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
  private readonly pi: ExtensionAPI;
  private readonly run: RunPhase;
  private readonly session: string;
  private readonly askedAboutTrust: boolean;
  private opened: Opened | undefined;
  private isClosed = false;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, run: RunPhase) {
    this.pi = pi;
    this.run = run;
    // One process can have the same session file open twice.
    this.session = `${ctx.sessionManager.getSessionId()}/${randomUUID().slice(0, 8)}`;
    this.askedAboutTrust = wasAskedAboutTrust(ctx);
  }

  async call(sidecar: SidecarProcess, ctx: ExtensionContext, pending: PendingEvent): Promise<Effect[]> {
    const opened = this.opened?.sidecar === sidecar ? this.opened : await this.open(sidecar, ctx);
    while (this.opened === opened && opened.entries.readOn()) {
      const batch = { ...opened.entries.takeBatch(), canFilter: canFilter(ctx.sessionManager) } as Partial<Call>;
      if (opened.entries.hasMore) {
        await this.send(opened, { event: { type: "entries" }, ...batch });
        continue;
      }
      const effects = await this.send(opened, { ...this.describe(opened, ctx, pending), ...batch });
      // Effects meant for a branch that Pi has left since must not land on the new one.
      return this.opened === opened ? effects : [];
    }
    if (this.isClosed) return [];
    this.forget();
    return this.call(sidecar, ctx, pending);
  }

  /** The next call opens the session again. */
  forget(): void {
    this.opened = undefined;
  }

  close(): void {
    this.isClosed = true;
    this.opened?.sidecar.call({ session: this.session, event: { type: "close" } }).catch(() => {});
    this.forget();
  }

  private async open(sidecar: SidecarProcess, ctx: ExtensionContext): Promise<Opened> {
    const host = hostFacts(this.pi, ctx, this.askedAboutTrust);
    const lastOfOurs = newest(ctx.sessionManager, (entry) => entry.type === "custom" && isOurEntry(entry))?.id ?? null;
    const event = { type: "open", checkpoint: lastOfOurs && lastCheckpoint(ctx.sessionManager), lastOfOurs } as const;
    const entries = new EntryFeed(ctx.sessionManager);
    const opened = { sidecar, host: JSON.stringify(host), entries, context: new ContextFeed() };
    this.opened = opened;
    const effects = await sidecar.call({ session: this.session, event, host });
    const resumed = effects.find((effect) => effect.type === "resume_after");
    if (resumed) entries.startAfter(resumed.entry);
    return opened;
  }

  private async send({ sidecar, entries }: Opened, call: Partial<Call>): Promise<Effect[]> {
    const { session } = this;
    const effects = await sidecar.call({ session, ...call });
    const wanted = effects.find((effect) => effect.type === "send_results");
    if (!wanted || this.isClosed) return effects;
    return sidecar.call({ session, event: { type: "results", texts: entries.results(wanted.entries) } });
  }

  private describe(opened: Opened, ctx: ExtensionContext, pending: PendingEvent): Partial<Call> {
    const { event, request, prompt, sameContext } = pending;
    // A sidecar that has just been restarted has no last request.
    const messages =
      sameContext && !opened.context.isEmpty ? undefined : (request ?? storedContext(ctx.sessionManager));
    return {
      event,
      phase: this.run.phase,
      queued: ctx.hasPendingMessages(),
      ...modelFacts(ctx),
      ...(request || sameContext ? {} : this.changedHost(opened, ctx)),
      context: messages ? opened.context.next(prompt ? [...messages, prompt] : messages) : null,
    };
  }

  private changedHost(opened: Opened, ctx: ExtensionContext): Partial<Call> {
    const host = hostFacts(this.pi, ctx, this.askedAboutTrust);
    const known = opened.host;
    opened.host = JSON.stringify(host);
    return opened.host === known ? {} : { host };
  }
}
