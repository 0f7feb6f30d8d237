// Forwards one session's events, in order, and applies the effects that come back.
import type { AgentSession, ExtensionAPI, ExtensionContext, ExtensionRunner } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { GUARD } from "../names.ts";
import type { Handlers, Tapped } from "../pi/taps.ts";
import type { Effect, Notify, Send } from "../protocol.ts";
import { SetupError } from "../sidecar/python.ts";
import type { News, Supervisor } from "../sidecar/supervisor.ts";
import { type AgentMessage, toCustomMessage } from "./messages.ts";
import { RequestGuard } from "./request-guard.ts";
import { RunPhase } from "./run-phase.ts";
import { type Occasion, SessionSync } from "./sync.ts";

const STATUS_KEY = "skill-reinject";
// The longest that Pi waits for one event, which only a first set-up can reach.
const MAX_WAIT_MS = 90_000;
// Long enough for the terminal UI to finish the redraw that would erase a notification.
const AFTER_REDRAW_MS = 300;

/** Whether Pi waits for a sidecar that is not up yet. */
export type Urgency = "command" | "needed" | "if history is cut" | "never";

export class Relay implements Tapped {
  readonly pi: ExtensionAPI;
  readonly run = new RunPhase();
  readonly requests = new RequestGuard(this);
  readonly channel: SessionSync;
  ctx: ExtensionContext;
  readonly supervisor: Supervisor;
  private readonly afterRun: Send[] = [];
  private queue: Promise<unknown> = Promise.resolve();
  private closed = false;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, supervisor: Supervisor) {
    this.pi = pi;
    this.ctx = ctx;
    this.supervisor = supervisor;
    this.channel = new SessionSync(pi, ctx, this.run);
    supervisor.listeners.add(this.hear);
    if (supervisor.settingUp) this.hear("setting up");
    if (supervisor.hasGivenUp) this.hear("unavailable");
  }

  /** Never rejects. With no sidecar there are no effects, and the next call catches up. */
  async forward(occasion: Occasion, urgency: Urgency): Promise<Effect[]> {
    if (!this.supervisor.isUp && !attempt(() => this.waitsFor(urgency))) {
      void this.supervisor.link();
      return [];
    }
    const patience = { left: true };
    const answer = this.queue.then(() => this.exchange(occasion, patience));
    this.queue = answer;
    const abort = urgency === "command" ? undefined : attempt(() => this.ctx.signal);
    return new Promise((resolve) => {
      const finish = (effects: Effect[]): void => {
        patience.left = false;
        clearTimeout(timer);
        abort?.removeEventListener("abort", giveUp);
        resolve(effects);
      };
      const giveUp = (): void => {
        if (!this.supervisor.isUp) finish([]);
      };
      const timer = setTimeout(() => {
        if (this.supervisor.isUp) return;
        this.supervisor.notWorthWaiting = true;
        if (!this.supervisor.told) this.tellUnavailable();
        finish([]);
      }, MAX_WAIT_MS);
      abort?.addEventListener("abort", giveUp);
      void answer.then(finish);
    });
  }

  refresh(beforeRedraw = false): Promise<unknown> {
    return this.forward({ event: { type: "refresh", beforeRedraw } }, "never");
  }

  aroundContext(runner: ExtensionRunner, stored: AgentMessage[], handlers: Handlers): Promise<AgentMessage[]> {
    this.ctx = runner.createContext();
    return this.requests.around(stored, handlers);
  }

  messageSent(session: AgentSession): void {
    this.run.messageSent(session);
  }

  async runEnded(): Promise<void> {
    this.run.phase = "idle";
    for (const send of this.afterRun.splice(0)) this.send(send);
    await this.refresh();
    // A sidecar that is still starting will want them.
    if (this.supervisor.isUp || this.supervisor.trouble) this.channel.nestedOutputs.clear();
  }

  close(): void {
    this.closed = true;
    this.supervisor.listeners.delete(this.hear);
    this.channel.close();
  }

  tellUnavailable(): void {
    const cause = this.supervisor.trouble?.message ?? "it is still being set up";
    const remedy = this.supervisor.trouble instanceof SetupError ? "" : " Run `pi-skill-reinject doctor`.";
    const text = `skill-reinject: the sidecar is unavailable, so skills are not restored: ${cause}.${remedy}`;
    this.supervisor.told = true;
    const tell = (): void => attempt(() => this.notify({ type: "notify", level: "warning", text }));
    if (attempt(() => this.ctx.mode) === "tui") setTimeout(tell, AFTER_REDRAW_MS).unref();
    else tell();
  }

  private waitsFor(urgency: Urgency): boolean {
    if (urgency === "command" || urgency === "never") return urgency === "command";
    if (this.supervisor.notWorthWaiting) return false;
    if (urgency === "needed" || this.supervisor.hasBeenUp) return true;
    return this.ctx.sessionManager
      .getBranch()
      .some(
        (entry) =>
          entry.type === "compaction" ||
          entry.type === "context_edit" ||
          (entry.type === "custom" && entry.customType === GUARD),
      );
  }

  private async exchange(occasion: Occasion, patience: { left: boolean }): Promise<Effect[]> {
    for (let link = await this.supervisor.link(); link; link = await this.supervisor.link()) {
      if (this.isOver() || !patience.left) break;
      try {
        const effects = await this.channel.call(link, this.ctx, occasion);
        this.supervisor.succeeded();
        for (const effect of effects) attempt(() => this.apply(effect));
        return effects;
      } catch (error) {
        if (this.isOver()) break;
        const failure = error instanceof Error ? error : new Error(String(error));
        link.close(failure);
        this.supervisor.failed(failure);
      }
    }
    return [];
  }

  /** A context throws once its session has been disposed of. */
  isOver(): boolean {
    return this.closed || attempt(() => this.ctx.mode) === undefined;
  }

  private apply(effect: Effect): void {
    if (effect.type === "footer") this.ctx.ui.setStatus(STATUS_KEY, effect.text);
    if (effect.type === "notify") this.notify(effect);
    if (effect.type === "append") this.pi.appendEntry(effect.customType, effect.data);
    if (effect.type === "send") this.send(effect);
  }

  private send(effect: Send): void {
    const message = toCustomMessage(effect.message);
    if (effect.how === "after_run" && this.run.phase !== "idle") this.afterRun.push(effect);
    else if (effect.how !== "steer") this.pi.sendMessage(message, { triggerTurn: false });
    // If something was queued while the sidecar decided, a steer would come late. The guard takes over.
    else if (!this.run.isQueued(this.ctx)) this.pi.sendMessage(message, { deliverAs: "steer" });
  }

  private notify({ level, text }: Notify): void {
    if (this.ctx.hasUI) this.ctx.ui.notify(text, level);
    else process.stderr.write(`${text}\n`);
  }

  private readonly hear = (news: News): void => {
    if (this.isOver()) return;
    if (news === "up" || news === "changed") {
      // Without a footer to keep true, the next event is soon enough.
      if (this.ctx.hasUI) void this.refresh();
    } else if (news === "setting up") {
      this.ctx.ui.setStatus(STATUS_KEY, "skills: setting up…");
    } else {
      this.ctx.ui.setStatus(STATUS_KEY, "skills unavailable");
      if (!this.supervisor.told) this.tellUnavailable();
    }
  };
}
