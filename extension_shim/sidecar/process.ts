// One sidecar process and the connection to it. When either fails, the link is dead for good.
import { randomBytes } from "node:crypto";
import type { Call, Effect, Reply } from "../protocol.ts";
import { BROKEN_ENVIRONMENT, launch, type Python, SetupError } from "./python.ts";
import { LoopbackSocket } from "./socket.ts";

const ANSWER_MS = 2_000;
const EXTRA_MS_PER_CHARACTER = 1 / 4_000;

export class BrokenEnvironment extends SetupError {}

interface Waiter {
  resolve(effects: Effect[]): void;
  reject(error: Error): void;
}

export class SidecarProcess {
  readonly ready: Promise<unknown>;
  private readonly python: Python;
  private readonly waiters: Waiter[] = [];
  private readonly kill = (): void => this.close(new Error("Pi is exiting"));
  private socket: LoopbackSocket | undefined;
  private failure: Error | undefined;

  constructor(interpreter: string, startMs: number, onChange: () => void) {
    const token = randomBytes(24).toString("hex");
    this.ready = this.answer(startMs, false);
    this.python = launch(interpreter);
    this.python.child.stdin.write(`${token}\n`);
    let printed = "";
    this.python.child.stdout.on("data", (chunk: Buffer) => {
      printed = (printed + chunk.toString()).slice(-1_000);
      const port = /^([1-9]\d{0,4})\r?\n/m.exec(printed)?.[1];
      if (!port || Number(port) > 65_535 || this.socket || this.failure) return;
      this.socket = new LoopbackSocket(Number(port), token, {
        opened: () => this.waiters.shift()?.resolve([]),
        message: (text) => this.receive(text, onChange),
        closed: (cause) => this.close(new Error(cause)),
      });
    });
    void this.python.ended.then(({ code, said }) => {
      if (code === BROKEN_ENVIRONMENT) this.close(new BrokenEnvironment(said));
      else this.close(said ? new SetupError(said) : new Error("it stopped"));
    });
    process.once("exit", this.kill);
  }

  get alive(): boolean {
    return !this.failure;
  }

  call(call: Partial<Call>): Promise<Effect[]> {
    if (this.failure) return Promise.reject(this.failure);
    const text = withoutLoneSurrogates(JSON.stringify(call));
    this.socket?.send(text);
    return this.answer(ANSWER_MS + text.length * EXTRA_MS_PER_CHARACTER, true);
  }

  close(cause: Error): void {
    if (this.failure) return;
    this.failure = cause;
    process.off("exit", this.kill);
    this.socket?.close();
    this.python.child.stdin.destroy();
    // A frozen process acts on no other signal, and the sidecar holds nothing worth saving.
    this.python.child.kill("SIGKILL");
    for (const waiter of this.waiters.splice(0)) waiter.reject(cause);
  }

  private answer(limitMs: number, keepsPiAlive: boolean): Promise<Effect[]> {
    let timer: NodeJS.Timeout;
    return new Promise<Effect[]>((resolve, reject) => {
      const waiter = { resolve, reject };
      this.waiters.push(waiter);
      const expire = (): void => {
        if (this.waiters.includes(waiter)) this.close(new Error("it did not answer in time"));
      };
      // After Pi was suspended, timers fire before sockets are read. The answer may be there.
      timer = setTimeout(() => setImmediate(expire), limitMs);
      if (!keepsPiAlive) timer.unref();
    }).finally(() => clearTimeout(timer));
  }

  private receive(text: string, onChange: () => void): void {
    let reply: Reply;
    try {
      reply = JSON.parse(text);
    } catch {
      reply = { type: "error", effects: [], error: "its answer was not JSON" };
    }
    if (reply.type === "changed") onChange();
    else if (reply.type === "error") this.close(new Error(reply.error));
    else this.waiters.shift()?.resolve(reply.effects);
  }
}

/** UTF-8 cannot carry them. Pi's own text is never sent back, so nothing is lost. */
function withoutLoneSurrogates(json: string): string {
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\\\|\\ud[89a-f]../g, (escaped) => (escaped.length > 2 ? "\ufffd" : escaped));
}
