// Where the run stands. Pi's isIdle() cannot tell whether another request will follow.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Call } from "../protocol.ts";

type Phase = Call["phase"];

const PHASE_AFTER = {
  before_agent_start: "preparing",
  turn_start: "preparing",
  context: "running",
  agent_end: "ended",
  agent_settled: "idle",
} as const satisfies Record<string, Phase>;

export class RunPhase {
  #phase: Phase = "idle";
  #queuedSinceRequest = false;
  #hasQueue = (): boolean => false;

  get phase(): Phase {
    return this.#phase;
  }

  /** The one place where the phase changes. */
  saw(event: keyof typeof PHASE_AFTER): void {
    this.#phase = PHASE_AFTER[event];
    if (event === "context") this.#queuedSinceRequest = this.#hasQueue();
  }

  messageSent(hasQueue: () => boolean): void {
    this.#hasQueue = hasQueue;
    this.#queuedSinceRequest ||= hasQueue();
  }

  /** Pi takes a message off its queue before it compacts, so the queue alone may look empty. */
  isQueued(ctx: ExtensionContext): boolean {
    return ctx.hasPendingMessages() || (this.#phase === "running" ? this.#queuedSinceRequest : this.#hasQueue());
  }
}
