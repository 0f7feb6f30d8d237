// Where the run stands. Pi's isIdle() cannot tell whether another request will follow.
import type { AgentSession, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import type { Call } from "../protocol.ts";

export class RunPhase {
  phase: Call["phase"] = "idle";
  private session: AgentSession | undefined;
  private queuedSinceRequest = false;

  messageSent(session: AgentSession): void {
    this.session = session;
    this.queuedSinceRequest ||= this.hasQueue();
  }

  requestStarted(): void {
    this.phase = "running";
    this.queuedSinceRequest = this.hasQueue();
  }

  /** Pi takes a message off its queue before it compacts, so the queue alone may look empty. */
  isQueued(ctx: ExtensionContext): boolean {
    return ctx.hasPendingMessages() || (this.phase === "running" ? this.queuedSinceRequest : this.hasQueue());
  }

  private hasQueue(): boolean {
    return attempt(() => this.session?.agent.hasQueuedMessages()) ?? false;
  }
}
