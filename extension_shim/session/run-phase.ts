// The phase of the run. Pi's isIdle() cannot tell whether another request will follow.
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

  get phase(): Phase {
    return this.#phase;
  }

  /** Moves to the phase that follows this event. */
  saw(event: keyof typeof PHASE_AFTER): void {
    this.#phase = PHASE_AFTER[event];
  }
}
