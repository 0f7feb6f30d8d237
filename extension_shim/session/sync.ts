// One session's calls to the sidecar. Each carries only what that sidecar has not seen.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AgentMessage } from "../messages.ts";
import { FilterWatch } from "../pi/filters.ts";
import type { Call, Effect, Host } from "../protocol.ts";
import type { SidecarProcess } from "../sidecar/process.ts";
import { storedContext } from "./branch.ts";
import { ContextFeed } from "./context-feed.ts";
import { type Batch, EntryFeed } from "./entries.ts";
import { HostFacts, modelFacts } from "./host.ts";
import type { RunPhase } from "./run-phase.ts";
import { Suspects } from "./suspects.ts";

export interface PendingEvent {
  event: Call["event"];
  /** The outgoing request. Without it, the session's stored context is sent. */
  request?: AgentMessage[];
  /** The message that is about to start a run, and is not stored yet. */
  prompt?: AgentMessage;
  /** The event is about the request that was last sent. */
  sameContext?: true;
}

/** What one sidecar has been told. */
interface Opened {
  sidecar: SidecarProcess;
  host: Host;
  entries: EntryFeed;
  context: ContextFeed;
}

export class SessionSync {
  readonly host: HostFacts;
  private readonly run: RunPhase;
  private readonly onSkipped: () => void;
  private readonly session: string;
  private readonly filters = new FilterWatch();
  private readonly suspects = new Suspects();
  private opened: Opened | undefined;
  private isClosed = false;

  /** `onSkipped` is called when an entry has taken the sidecar down for the second time. */
  constructor(pi: ExtensionAPI, ctx: ExtensionContext, run: RunPhase, onSkipped: () => void) {
    this.host = new HostFacts(pi, ctx);
    this.run = run;
    this.onSkipped = onSkipped;
    // One process can have the same session file open twice.
    this.session = `${ctx.sessionManager.getSessionId()}/${randomUUID().slice(0, 8)}`;
  }

  async call(sidecar: SidecarProcess, ctx: ExtensionContext, pending: PendingEvent): Promise<Effect[]> {
    const opened = this.opened?.sidecar === sidecar ? this.opened : await this.open(sidecar, ctx);
    while (this.opened === opened && opened.entries.readOn()) {
      const batch = opened.entries.takeBatch();
      if (opened.entries.hasMore || batch.goesAlone) {
        await this.send(sidecar, ctx, { event: { type: "entries" } }, batch);
        continue;
      }
      const effects = await this.send(sidecar, ctx, this.describe(opened, ctx, pending), batch);
      // Effects meant for a branch that Pi has left since must not land on the new one.
      return this.opened === opened ? effects : [];
    }
    if (this.isClosed) return [];
    this.forget();
    return this.call(sidecar, ctx, pending);
  }

  /** Forgets what the sidecar has been told, so that the next call opens the session again. */
  forget(): void {
    this.opened = undefined;
  }

  close(): void {
    this.isClosed = true;
    this.opened?.sidecar.call({ session: this.session, event: { type: "close" } }).catch(() => {});
    this.forget();
  }

  private async open(sidecar: SidecarProcess, ctx: ExtensionContext): Promise<Opened> {
    const host = this.host.current(ctx);
    const entries = new EntryFeed(ctx.sessionManager, this.suspects);
    const opened = { sidecar, host, entries, context: new ContextFeed() };
    this.opened = opened;
    await sidecar.call({ session: this.session, event: { type: "open" }, host });
    return opened;
  }

  private async send(
    sidecar: SidecarProcess,
    ctx: ExtensionContext,
    call: Partial<Call>,
    batch: Batch,
  ): Promise<Effect[]> {
    const fields = batch.fields as Partial<Call>;
    const filters = this.filters.look(ctx.sessionManager);
    try {
      const effects = await sidecar.call({ session: this.session, ...call, ...fields, ...filters });
      this.suspects.clear(batch.unjudged);
      return effects;
    } catch (error) {
      if (!sidecar.isAlive && this.suspects.blame(batch.unjudged)) this.onSkipped();
      throw error;
    }
  }

  private describe(opened: Opened, ctx: ExtensionContext, pending: PendingEvent): Partial<Call> {
    return {
      event: pending.event,
      phase: this.run.phase,
      queued: ctx.hasPendingMessages(),
      ...modelFacts(ctx),
      host: this.changedHost(opened, ctx, pending),
      context: contextChange(opened.context, ctx, pending),
    };
  }

  private changedHost(opened: Opened, ctx: ExtensionContext, pending: PendingEvent): Host | null {
    const known = opened.host;
    // Between two requests of a run, a new skill or tool shows in the system prompt too.
    const isInARun = pending.request || pending.sameContext;
    if (isInARun && this.host.hasPromptsOf(known, ctx)) return null;
    opened.host = this.host.current(ctx);
    return isDeepStrictEqual(opened.host, known) ? null : opened.host;
  }
}

function contextChange(feed: ContextFeed, ctx: ExtensionContext, pending: PendingEvent): Call["context"] {
  // A sidecar that has just been restarted has no last request.
  if (pending.sameContext && !feed.isEmpty) return null;
  const messages = pending.request ?? storedContext(ctx.sessionManager);
  return feed.next(pending.prompt ? [...messages, pending.prompt] : messages);
}
