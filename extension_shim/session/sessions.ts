// The sessions of this Pi process, which share one sidecar.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { undoChanges } from "../pi/compaction-values.ts";
import { installPatches } from "../pi/patches.ts";
import { releaseGlobal } from "../process-globals.ts";
import { sharedSupervisor } from "../sidecar/supervisor.ts";
import { Compactions } from "./compactions.ts";
import { Relay } from "./relay.ts";
import { RequestGuard } from "./request-guard.ts";
import { SecondTry } from "./second-try.ts";

export interface Session {
  relay: Relay;
  requests: RequestGuard;
  compactions: Compactions;
  secondTry: SecondTry;
}

/** Maps each session manager to its session. The manager is the one object that every view of it has. */
function sessions(): Map<object, Session> {
  return releaseGlobal("sessions", () => new Map());
}

/** Wraps Pi's methods for the sessions that we serve. Call it before the first prompt. */
export function watchRequests(): void {
  installPatches((sessionManager) => sessions().get(sessionManager));
}

/** Returns this context's session. If the extension is loaded twice, the first copy to see it serves it. */
export function sessionFor(pi: ExtensionAPI, ctx: ExtensionContext): Session {
  let session = sessions().get(ctx.sessionManager);
  if (!session || session.relay.isOver()) {
    // A subagent can be disposed of without a session_shutdown.
    for (const [key, other] of sessions()) if (other.relay.isOver()) release(key);
    const relay = new Relay(pi, ctx, sharedSupervisor());
    session = {
      relay,
      requests: new RequestGuard(relay),
      compactions: new Compactions(relay),
      secondTry: new SecondTry(relay),
    };
    sessions().set(ctx.sessionManager, session);
  }
  session.relay.ctx = ctx;
  return session;
}

export function release(sessionManager: object): void {
  sessions().get(sessionManager)?.relay.close();
  sessions().delete(sessionManager);
  undoChanges(sessionManager);
}

export function stopIfUnused(): void {
  if ([...sessions().values()].every(({ relay }) => relay.isOver())) sharedSupervisor().close();
}
