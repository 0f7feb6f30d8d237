// One sidecar process and the connection to it. When either fails, it is dead for good.
import { randomBytes } from "node:crypto";
import { catchErrors } from "../failures.ts";
import type { Call, Effect, Reply } from "../protocol.ts";
import { BROKEN_ENVIRONMENT, launch, type Python, SetupError } from "./python.ts";
import { LoopbackSocket } from "./socket.ts";

// A sidecar at work says so several times a second. One that is silent for this long is frozen.
const SILENCE_MS = 3_000;
const EXTRA_MS_PER_CHARACTER = 1 / 4_000;

export class BrokenEnvironment extends SetupError {}

interface Listener {
  fileChanged(): void;
  died(cause: Error): void;
}

interface Waiter {
  resolve(effects: Effect[]): void;
  reject(error: Error): void;
  allowedSilenceMs: number;
}

export class SidecarProcess {
  readonly ready: Promise<unknown>;
  private readonly python: Python;
  private readonly listener: Listener;
  private readonly waiters: Waiter[] = [];
  private readonly kill = catchErrors("stop the sidecar", () => this.close(new Error("Pi is exiting")));
  private socket: LoopbackSocket | undefined;
  private deadline: NodeJS.Timeout | undefined;
  private failure: Error | undefined;

  constructor(interpreter: string, startMs: number, listener: Listener) {
    this.listener = listener;
    // First, since it can throw: no timer or promise may be left behind.
    this.python = launch([interpreter]);
    const { child, ended } = this.python;
    const token = randomBytes(24).toString("hex");
    child.stdin.write(`${token}\n`);
    let printed = "";
    const readPort = (chunk: Buffer): void => {
      printed = (printed + chunk.toString()).slice(-1_000);
      const port = /^([1-9]\d{0,4})\r?\n/m.exec(printed)?.[1];
      if (port && Number(port) <= 65_535) this.open(Number(port), token);
    };
    child.stdout.on("data", catchErrors("connect to the sidecar", readPort));
    void ended.then(catchErrors("note the sidecar's end", ({ code, said }) => this.close(causeOfEnd(code, said))));
    process.once("exit", this.kill);
    this.ready = this.nextAnswer(startMs);
    // A start that nobody waits for must not keep Pi from exiting.
    this.deadline?.unref();
  }

  get isAlive(): boolean {
    return !this.failure;
  }

  throwIfDead(): void {
    if (this.failure) throw this.failure;
  }

  async call(call: Partial<Call>): Promise<Effect[]> {
    this.throwIfDead();
    const text = withoutLoneSurrogates(JSON.stringify(call));
    this.socket?.send(text);
    return this.nextAnswer(SILENCE_MS + text.length * EXTRA_MS_PER_CHARACTER);
  }

  close(cause: Error): void {
    if (this.failure) return;
    this.failure = cause;
    process.off("exit", this.kill);
    clearTimeout(this.deadline);
    for (const waiter of this.waiters.splice(0)) waiter.reject(cause);
    this.listener.died(cause);
    this.socket?.close();
    this.python.child.stdin.destroy();
    // A frozen process acts on no other signal, and the sidecar holds nothing worth saving.
    this.python.child.kill("SIGKILL");
  }

  private open(port: number, token: string): void {
    if (this.socket || this.failure) return;
    this.socket = new LoopbackSocket(port, token, {
      opened: () => this.answered([]),
      message: (text) => this.receive(text),
      closed: (cause) => this.close(new Error(cause)),
    });
  }

  private nextAnswer(allowedSilenceMs: number): Promise<Effect[]> {
    return new Promise((resolve, reject) => {
      this.waiters.push({ resolve, reject, allowedSilenceMs });
      if (this.waiters.length === 1) this.renewDeadline();
    });
  }

  /** Calls are answered in order, so only the oldest has a deadline. */
  private renewDeadline(): void {
    clearTimeout(this.deadline);
    this.deadline = undefined;
    const [oldest] = this.waiters;
    if (!oldest) return;
    const expire = catchErrors("replace a frozen sidecar", () => {
      if (this.deadline === deadline) this.close(new Error("it did not answer in time"));
    });
    // After Pi was suspended, timers fire before sockets are read. The answer may be there.
    const deadline = setTimeout(() => setImmediate(expire), oldest.allowedSilenceMs);
    this.deadline = deadline;
  }

  private answered(effects: Effect[]): void {
    this.waiters.shift()?.resolve(effects);
    this.renewDeadline();
  }

  private receive(text: string): void {
    const reply: Reply = JSON.parse(text);
    if (reply.type === "changed") this.listener.fileChanged();
    else if (reply.type === "busy") this.renewDeadline();
    else if (reply.type === "error") this.close(new Error(reply.error));
    else this.answered(reply.effects);
  }
}

function causeOfEnd(code: number | null, said: string): Error {
  if (code === BROKEN_ENVIRONMENT) return new BrokenEnvironment(said);
  return said ? new SetupError(said) : new Error("it stopped");
}

/** Replaces lone surrogates, which UTF-8 cannot carry. Pi's text is never sent back, so nothing is lost. */
function withoutLoneSurrogates(json: string): string {
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\\\|\\ud[89a-f]../g, (escaped) => (escaped.length > 2 ? "\ufffd" : escaped));
}
