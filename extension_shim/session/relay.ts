// Forwards one session's events, in order, and applies the effects that come back.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { attempt, catchErrors, logFailure } from "../failures.ts";
import { FROM_COMMANDS, RESTORE } from "../names.ts";
import { applyFit, isFitAwaited } from "../pi/compaction-values.ts";
import type { Effect } from "../protocol.ts";
import type { Supervisor, SupervisorEvent } from "../sidecar/supervisor.ts";
import { checkRoomFor } from "./disk-space.ts";
import { notify, setFooter, warnFailed, warnNotSaved, warnSkipped, warnUnavailable } from "./notices.ts";
import { RunPhase } from "./run-phase.ts";
import { type PendingEvent, SessionSync } from "./sync.ts";
import { deadline, type Urgency, waitsForStart } from "./waiting.ts";

/** Undefined if the sidecar gave no answer. The next call then catches up. */
export type Answer = Effect[] | undefined;

export class Relay {
  readonly pi: ExtensionAPI;
  readonly supervisor: Supervisor;
  readonly run = new RunPhase();
  readonly sync: SessionSync;
  ctx: ExtensionContext;
  private queue: Promise<unknown> = Promise.resolve();
  private isClosed = false;
  private hasWarned = false;
  private hasSkipped = false;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, supervisor: Supervisor) {
    this.pi = pi;
    this.ctx = ctx;
    this.supervisor = supervisor;
    this.sync = new SessionSync(pi, ctx, this.run, () => this.onSkipped());
    supervisor.listeners.add(this.onSupervisorEvent);
    if (!supervisor.isUp) this.onSupervisorEvent(supervisor.state);
  }

  /** Sends an event to the sidecar, and applies the effects that come back. It never rejects. */
  async forward(pending: PendingEvent, urgency: Urgency): Promise<Answer> {
    const { supervisor, ctx } = this;
    if (this.isOver()) return undefined;
    if (!supervisor.isUp) {
      void supervisor.connect();
      if (!this.tryOrWarn("read the session", () => waitsForStart(urgency, supervisor, ctx))) return undefined;
    }
    const waiting = new AbortController();
    const answer = this.queue.then(catchErrors("call the sidecar", () => this.exchange(pending, waiting.signal)));
    this.queue = answer;
    const result = await Promise.race([answer, deadline(urgency, supervisor, ctx, waiting.signal)]);
    waiting.abort(null);
    return result;
  }

  refresh(beforeRedraw = false): Promise<unknown> {
    return this.forward({ event: { type: "refresh", beforeRedraw } }, "never");
  }

  /** Waits for a small model's compaction values, since Pi may compact before any other event. */
  awaitFit(): Promise<void> | undefined {
    if (!isFitAwaited(this.ctx)) return undefined;
    return this.forward({ event: { type: "refresh", beforeRedraw: false } }, "unless setting up").then(() => {});
  }

  /** Refreshes the footer. Pi waits for that only if the answer may bring the model's compaction values. */
  refreshForTheModel(): Promise<void> | undefined {
    const awaited = this.awaitFit();
    if (!awaited) void this.refresh();
    return awaited;
  }

  /** Runs a step without which a skill may be missing. If the step fails, the user is warned once. */
  tryOrWarn<T>(task: string, action: () => T): T | undefined {
    try {
      return action();
    } catch (error) {
      this.failed(task, error);
      return undefined;
    }
  }

  /** Whether the session has ended. Pi's only sign of a disposed session is that its context throws. */
  isOver(): boolean {
    try {
      return this.isClosed || !this.ctx.mode;
    } catch {
      return true;
    }
  }

  close(): void {
    this.isClosed = true;
    this.supervisor.listeners.delete(this.onSupervisorEvent);
    this.sync.close();
  }

  /** Returns whether all that was to be stored has been. */
  apply(effects: Effect[], isACommand = false): boolean {
    const isSaved = this.tryOrWarn("store an entry", () => this.store(effects)) ?? false;
    // The sidecar counts on what it gave us, so it must start again from what is really stored.
    if (!isSaved) this.sync.forget();
    for (const effect of effects) {
      if (effect.type === "footer") attempt("set the footer", () => setFooter(this.ctx, effect.text));
      if (effect.type === "fit_compaction") {
        this.tryOrWarn("fit Pi's compaction to the model", () => applyFit(this.ctx.sessionManager, effect));
      }
      if (effect.type !== "notify") continue;
      if (isSaved) notify(this.ctx, effect);
      else if (effects.some(isTheUsersChange)) warnNotSaved(this.ctx);
      // Any other notice would be untrue, and would come again with each event.
      else if (isACommand) notify(this.ctx, effect);
    }
    return isSaved;
  }

  private async exchange(pending: PendingEvent, abandoned: AbortSignal): Promise<Answer> {
    for (let sidecar = await this.supervisor.connect(); sidecar; sidecar = await this.supervisor.connect()) {
      if (this.isOver() || abandoned.aborted) break;
      try {
        const effects = await this.sync.call(sidecar, this.ctx, pending);
        this.supervisor.succeeded();
        return this.isOver() ? undefined : this.accept(effects, pending, abandoned.aborted);
      } catch (error) {
        if (this.isOver()) break;
        if (sidecar.isAlive) {
          // The fault lies with this session, and the sidecar serves others too.
          this.sync.forget();
          this.failed("describe this session to the sidecar", error);
          break;
        }
        logFailure("call the sidecar", error);
      }
    }
    return undefined;
  }

  private accept(effects: Effect[], pending: PendingEvent, isLate: boolean): Answer {
    // Pi has moved on, and a steer that comes late would cause a request of its own.
    const timely = isLate ? effects.filter((effect) => effect.type !== "send") : effects;
    const isSaved = this.apply(timely, pending.event.type === "command");
    // A restore that is not stored would be gone from the next request, and so cost the cache.
    return pending.request && !isSaved ? undefined : effects;
  }

  /** Stops at the first failure, since a later entry may depend on the one that is missing. */
  private store(effects: Effect[]): true {
    for (const effect of effects) {
      if (effect.type === "append") {
        checkRoomFor(this.ctx.sessionManager, effect.data);
        this.pi.appendEntry(effect.customType, effect.data);
      }
      if (effect.type === "send") {
        // The guard is off. The content is one string, since /export shows a list of parts as JSON.
        const message = { customType: RESTORE, content: effect.text, details: effect.restore, display: true };
        checkRoomFor(this.ctx.sessionManager, message);
        this.pi.sendMessage(message, effect.how === "steer" ? { deliverAs: "steer" } : { triggerTurn: false });
      }
    }
    return true;
  }

  private failed(task: string, error: unknown): void {
    logFailure(task, error);
    if (!this.hasWarned) attempt("show a warning", () => warnFailed(this.ctx, task, error));
    this.hasWarned = true;
  }

  private onSkipped(): void {
    this.supervisor.forgetFailures();
    if (!this.hasSkipped) attempt("show a warning", () => warnSkipped(this.ctx));
    this.hasSkipped = true;
  }

  private readonly onSupervisorEvent = (event: SupervisorEvent): void => {
    if (this.isOver()) return;
    switch (event) {
      case "up":
      case "a file changed":
        // With no footer to update, the next event is soon enough.
        if (this.ctx.hasUI) void this.refresh();
        break;
      case "setting up":
        setFooter(this.ctx, "skills: setting up…");
        break;
      case "unavailable":
        setFooter(this.ctx, "skills unavailable");
        if (this.supervisor.claimWarning()) warnUnavailable(this.ctx, this.supervisor.trouble);
    }
  };
}

function isTheUsersChange(effect: Effect): boolean {
  return effect.type === "append" && FROM_COMMANDS.includes(effect.customType);
}
