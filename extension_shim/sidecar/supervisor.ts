// Keeps one sidecar running for all the sessions of this Pi process.
//
//   down ──▶ setting up ──▶ starting ──▶ up      "setting up" only if there is no environment yet
//    ▲ ▲                                  │
//    │ └──────────── a failure ───────────┤
//    └─ a prompt ─ unavailable ◀──────────┘      the third failure in a row, or one of set-up
//
// Any state ends in "closed", when Pi has no session left.
import { existsSync } from "node:fs";
import { asError, attempt, log } from "../failures.ts";
import { releaseGlobal } from "../process-globals.ts";
import { BrokenEnvironment, SidecarProcess } from "./process.ts";
import { buildEnvironment, givenInterpreter, managedEnvironment, SetupError } from "./python.ts";

export const STILL_STARTING = "it is still being set up";
const MAX_FAILURES = 3;
const START_MS = 5_000;
// Saving a file fires several events.
const CHANGE_DEBOUNCE_MS = 40;

type State = "down" | "setting up" | "starting" | "up" | "unavailable" | "closed";
export type SupervisorEvent = State | "a file changed";

/** A time in which Pi goes on without the sidecar. It ends when a call succeeds again. */
interface Outage {
  cause: Error;
  reported: boolean;
}

export class Supervisor {
  readonly listeners = new Set<(event: SupervisorEvent) => void>();
  #state: State = "down";
  #outage: Outage | undefined;
  #process: SidecarProcess | undefined;
  #starting: Promise<void> | undefined;
  #failures: Error[] = [];
  #hasBeenUp = false;
  #changeTimer: NodeJS.Timeout | undefined;

  get state(): State {
    return this.#state;
  }

  get isUp(): boolean {
    return this.#state === "up";
  }

  get hasBeenUp(): boolean {
    return this.#hasBeenUp;
  }

  /** Why Pi is going on without the sidecar. */
  get trouble(): Error | undefined {
    return this.#outage?.cause;
  }

  /** Whether Pi should wait for a start. A set-up that has failed or overrun must not delay Pi again. */
  get isWorthWaitingFor(): boolean {
    return !(this.trouble instanceof SetupError);
  }

  /** Starts the sidecar if need be. It never rejects, and resolves to nothing once it has given up. */
  async connect(): Promise<SidecarProcess | undefined> {
    while (this.#state !== "unavailable" && this.#state !== "closed") {
      if (this.isUp) return this.#process;
      this.#starting ??= this.#start()
        .catch((error) => this.failed(asError(error)))
        .finally(() => {
          this.#starting = undefined;
        });
      await this.#starting;
    }
    return undefined;
  }

  succeeded(): void {
    this.#failures = [];
    this.#outage = undefined;
  }

  failed(cause: Error): void {
    // Every session that was waiting reports the same death.
    if (this.#failures.includes(cause)) return;
    this.#failures.push(cause);
    const givesUp = cause instanceof SetupError || this.#failures.length >= MAX_FAILURES;
    if (givesUp) this.#beginOutage(cause);
    this.#enter(givesUp ? "unavailable" : "down");
  }

  waitedTooLong(): void {
    this.#beginOutage(new SetupError(STILL_STARTING));
  }

  /** Returns true for the first caller in each outage, who then tells the user. */
  claimWarning(): boolean {
    if (!this.#outage || this.#outage.reported) return false;
    this.#outage.reported = true;
    return true;
  }

  /** Allows a new start after we have given up. Each prompt and each command calls it. */
  tryAgain(): void {
    if (this.#state === "unavailable") this.forgetFailures();
  }

  /** Resets the count of failures, for when their cause may have gone. */
  forgetFailures(): void {
    this.#failures = [];
    if (this.#state === "unavailable") this.#enter("down");
  }

  close(): void {
    this.#enter("closed");
    this.#process?.close(new Error("Pi has no session left"));
  }

  /** The one place where the state changes. */
  #enter(state: State): void {
    if (this.#state === state || this.#state === "closed") return;
    const cause = this.#failures.at(-1);
    const isAFailure = state === "down" || state === "unavailable";
    if (isAFailure && cause) log(`the sidecar is ${state}: ${cause.message}`);
    if (state === "setting up") log(`the sidecar is ${state}`);
    this.#state = state;
    this.#hasBeenUp ||= state === "up";
    this.#announce(state);
  }

  #beginOutage(cause: Error): void {
    this.#outage = { cause, reported: this.#outage?.reported ?? false };
  }

  async #start(): Promise<void> {
    const given = givenInterpreter();
    if (given) return this.#launch(given);
    const { folder, interpreter } = managedEnvironment();
    if (existsSync(interpreter)) {
      try {
        return await this.#launch(interpreter);
      } catch (error) {
        if (!(error instanceof BrokenEnvironment)) throw error;
      }
    }
    this.#enter("setting up");
    await buildEnvironment(folder);
    return this.#launch(interpreter);
  }

  async #launch(interpreter: string): Promise<void> {
    if (this.#state === "closed") return;
    this.#enter("starting");
    // A busy machine gets more time at each attempt.
    const startMs = START_MS * (this.#failures.length + 1);
    this.#process = new SidecarProcess(interpreter, startMs, {
      fileChanged: () => this.#fileChanged(),
      died: (cause) => {
        // A death during the start is thrown below.
        if (this.isUp) this.failed(cause);
      },
    });
    await this.#process.ready;
    this.#process.throwIfDead();
    this.#enter("up");
  }

  #fileChanged(): void {
    clearTimeout(this.#changeTimer);
    this.#changeTimer = setTimeout(() => this.#announce("a file changed"), CHANGE_DEBOUNCE_MS).unref();
  }

  #announce(event: SupervisorEvent): void {
    for (const listener of this.listeners) attempt("show the sidecar's state", () => listener(event));
  }
}

export function sharedSupervisor(): Supervisor {
  const slot = releaseGlobal<{ current?: Supervisor }>("supervisor", () => ({}));
  if (!slot.current || slot.current.state === "closed") slot.current = new Supervisor();
  return slot.current;
}
