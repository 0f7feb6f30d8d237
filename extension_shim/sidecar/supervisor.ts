// Keeps one sidecar running for all the sessions of this Pi process.
import { existsSync } from "node:fs";
import { attempt } from "../failures.ts";
import { BrokenEnvironment, SidecarProcess } from "./process.ts";
import { buildEnvironment, givenInterpreter, managedEnvironment, SetupError } from "./python.ts";

const MAX_FAILURES = 3;
const START_MS = 5_000;
// Saving a file fires several events.
const CHANGE_SETTLES_MS = 40;

export type News = "setting up" | "up" | "changed" | "unavailable";

export class Supervisor {
  readonly listeners = new Set<(news: News) => void>();
  /** Why Pi is going on without the sidecar. It stays set until a call succeeds again. */
  trouble: Error | undefined;
  told = false;
  hasBeenUp = false;
  /** A set-up has failed or taken too long. Pi has been held up for it once, and will not be again. */
  notWorthWaiting = false;
  settingUp = false;
  private current: SidecarProcess | undefined;
  private starting: Promise<void> | undefined;
  private failures = 0;
  private lastFailure: Error | undefined;
  private stopped = false;
  private changeTimer: NodeJS.Timeout | undefined;

  get isUp(): boolean {
    return !this.starting && (this.current?.alive ?? false);
  }

  get hasGivenUp(): boolean {
    return this.stopped || this.failures >= MAX_FAILURES;
  }

  /** Starts only what needs no set-up, since Pi also loads extensions for `pi --help`. */
  warmUp(): void {
    if (attempt(() => givenInterpreter() ?? existsSync(managedEnvironment().interpreter))) void this.link();
  }

  /** Resolves to nothing once it has given up. */
  async link(): Promise<SidecarProcess | undefined> {
    while (!this.hasGivenUp) {
      if (this.isUp) return this.current;
      this.starting ??= this.start()
        .catch((error: Error) => attempt(() => this.failed(error)))
        .finally(() => {
          this.starting = undefined;
        });
      await this.starting;
    }
    return undefined;
  }

  succeeded(): void {
    this.failures = 0;
    this.trouble = undefined;
    this.told = false;
  }

  failed(error: Error): void {
    // Every session that was waiting reports the same death.
    if (error === this.lastFailure) return;
    this.lastFailure = error;
    this.failures = error instanceof SetupError ? MAX_FAILURES : this.failures + 1;
    if (this.failures < MAX_FAILURES || this.stopped) return;
    this.trouble = error;
    this.notWorthWaiting = error instanceof SetupError;
    this.announce("unavailable");
  }

  /** Each prompt or command earns the sidecar a new chance. */
  forgive(): void {
    if (this.hasGivenUp) this.failures = 0;
  }

  stop(): void {
    this.stopped = true;
    this.current?.close(new Error("Pi has no session left"));
  }

  private async start(): Promise<void> {
    const given = givenInterpreter();
    if (given) return this.connect(given);
    const { folder, interpreter } = managedEnvironment();
    if (existsSync(interpreter)) {
      try {
        return await this.connect(interpreter);
      } catch (error) {
        if (!(error instanceof BrokenEnvironment)) throw error;
      }
    }
    this.settingUp = true;
    this.announce("setting up");
    await buildEnvironment(folder).finally(() => {
      this.settingUp = false;
    });
    return this.connect(interpreter);
  }

  private async connect(interpreter: string): Promise<void> {
    if (this.stopped) throw new Error("Pi has no session left");
    // A busy machine gets more time at each attempt.
    const link = new SidecarProcess(interpreter, START_MS * (this.failures + 1), () => {
      clearTimeout(this.changeTimer);
      this.changeTimer = setTimeout(() => this.announce("changed"), CHANGE_SETTLES_MS).unref();
    });
    this.current = link;
    await link.ready;
    this.hasBeenUp = true;
    this.notWorthWaiting = false;
    setImmediate(() => this.announce("up"));
  }

  private announce(news: News): void {
    for (const listener of this.listeners) listener(news);
  }
}
