// Forwards one session's events, in order, and applies the effects that come back.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { attempt, catchErrors, logFailure } from "../failures.ts";
import { FROM_COMMANDS, RESTORE } from "../names.ts";
import type { Effect, Send } from "../protocol.ts";
import type { Supervisor, SupervisorEvent } from "../sidecar/supervisor.ts";
import { mayNeedRestore } from "./branch.ts";
import { notify, setFooter, warnFailed, warnNotSaved, warnUnavailable } from "./notices.ts";
import { RunPhase } from "./run-phase.ts";
import { checkRoomFor, store } from "./store.ts";
import { type PendingEvent, SessionSync } from "./sync.ts";

// The longest that Pi waits for one event, which only a first set-up or a very slow disk can reach.
const MAX_WAIT_MS = 90_000;
// After Esc, a sidecar that is up gets this long to finish its answer.
const AFTER_ABORT_MS = 1_000;

/** Whether Pi waits for a sidecar that is not up yet. */
export type Urgency = "command" | "needed" | "unless setting up" | "if history is cut" | "never";
/** Undefined if the sidecar gave no answer. The next call then catches up. */
export type Answer = Effect[] | undefined;

export class Relay {
  readonly pi: ExtensionAPI;
  readonly supervisor: Supervisor;
  readonly run = new RunPhase();
  readonly sync: SessionSync;
  ctx: ExtensionContext;
  private queue: Promise<unknown> = Promise.resolve();
  private closed = false;
  private hasWarned = false;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, supervisor: Supervisor) {
    this.pi = pi;
    this.ctx = ctx;
    this.supervisor = supervisor;
    this.sync = new SessionSync(pi, ctx, this.run);
    supervisor.listeners.add(this.onSupervisorEvent);
    if (!supervisor.isUp) this.onSupervisorEvent(supervisor.state);
  }

  /** Never rejects. */
  async forward(pending: PendingEvent, urgency: Urgency): Promise<Answer> {
    if (this.isOver()) return undefined;
    if (!this.supervisor.isUp) {
      void this.supervisor.connect();
      if (!this.tryOrWarn("read the session", () => this.waitsFor(urgency))) return undefined;
    }
    const waiting = new AbortController();
    const answer = this.queue.then(catchErrors("call the sidecar", () => this.exchange(pending, waiting.signal)));
    this.queue = answer;
    const result = await Promise.race([answer, this.deadline(urgency, waiting.signal)]);
    waiting.abort(null);
    return result;
  }

  refresh(beforeRedraw = false): Promise<unknown> {
    return this.forward({ event: { type: "refresh", beforeRedraw } }, "never");
  }

  /** Like `attempt`, for a step without which a skill may be missing: the user is warned, once. */
  tryOrWarn<T>(task: string, action: () => T): T | undefined {
    try {
      return action();
    } catch (error) {
      this.failed(task, error);
      return undefined;
    }
  }

  /** A context throws once its session has been disposed of, and Pi offers no other sign of that. */
  isOver(): boolean {
    try {
      return this.closed || !this.ctx.mode;
    } catch {
      return true;
    }
  }

  close(): void {
    this.closed = true;
    this.supervisor.listeners.delete(this.onSupervisorEvent);
    this.sync.close();
  }

  private failed(task: string, error: unknown): void {
    logFailure(task, error);
    if (!this.hasWarned) attempt("show a warning", () => warnFailed(this.ctx, task, error));
    this.hasWarned = true;
  }

  private waitsFor(urgency: Urgency): boolean {
    if (urgency === "command" || urgency === "never") return urgency === "command";
    if (!this.supervisor.isWorthWaitingFor) return false;
    if (urgency === "needed" || this.supervisor.hasBeenUp) return true;
    if (urgency === "unless setting up" && this.supervisor.state === "starting") return true;
    return mayNeedRestore(this.ctx.sessionManager);
  }

  /** Resolves when Pi should wait no longer: the user pressed Esc, or too much time has passed. */
  private deadline(urgency: Urgency, answered: AbortSignal): Promise<undefined> {
    return new Promise((giveUp) => {
      const tooLong = catchErrors("stop waiting", () => {
        giveUp(undefined);
        this.supervisor.waitedTooLong();
        if (this.supervisor.claimWarning()) warnUnavailable(this.ctx, this.supervisor.trouble);
      });
      let timer = setTimeout(tooLong, MAX_WAIT_MS);
      const escaped = (): void => {
        clearTimeout(timer);
        timer = setTimeout(() => giveUp(undefined), this.supervisor.isUp ? AFTER_ABORT_MS : 0);
      };
      const run = urgency === "command" ? undefined : attempt("listen for Esc", () => this.ctx.signal);
      run?.addEventListener("abort", escaped);
      answered.addEventListener("abort", () => {
        clearTimeout(timer);
        run?.removeEventListener("abort", escaped);
      });
    });
  }

  private async exchange(pending: PendingEvent, abandoned: AbortSignal): Promise<Answer> {
    for (let sidecar = await this.supervisor.connect(); sidecar; sidecar = await this.supervisor.connect()) {
      if (this.isOver() || abandoned.aborted) break;
      try {
        const effects = await this.sync.call(sidecar, this.ctx, pending);
        this.supervisor.succeeded();
        if (this.isOver()) break;
        // Pi has moved on, and a steer that comes late would cause a request of its own.
        this.apply(effects.filter((effect) => !(abandoned.aborted && effect.type === "send")));
        return effects;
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

  apply(effects: Effect[]): void {
    const { pi, ctx } = this;
    let isCommandUnsaved = false;
    for (const effect of effects) {
      if (effect.type === "footer") attempt("set the footer", () => setFooter(ctx, effect.text));
      if (effect.type === "send") this.tryOrWarn("send a restore", () => this.send(effect));
      // The sidecar's answer to the command would claim too much.
      if (effect.type === "notify" && isCommandUnsaved) warnNotSaved(ctx);
      else if (effect.type === "notify") notify(ctx, effect);
      if (effect.type !== "append") continue;
      try {
        store(pi, ctx.sessionManager, effect.customType, effect.data);
      } catch (error) {
        isCommandUnsaved ||= FROM_COMMANDS.includes(effect.customType);
        this.failed("store an entry", error);
      }
    }
  }

  /** For when the guard is off. One string, since /export shows a list of parts as JSON. */
  private send({ restore, text, how }: Send): void {
    const message = { customType: RESTORE, content: text, details: restore, display: true };
    checkRoomFor(this.ctx.sessionManager, message);
    this.pi.sendMessage(message, how === "steer" ? { deliverAs: "steer" } : { triggerTurn: false });
  }

  private readonly onSupervisorEvent = (event: SupervisorEvent): void => {
    if (this.isOver()) return;
    // With no footer to update, the next event is soon enough.
    if ((event === "up" || event === "a file changed") && this.ctx.hasUI) void this.refresh();
    if (event === "setting up") setFooter(this.ctx, "skills: setting up…");
    if (event !== "unavailable") return;
    setFooter(this.ctx, "skills unavailable");
    if (this.supervisor.claimWarning()) warnUnavailable(this.ctx, this.supervisor.trouble);
  };
}
