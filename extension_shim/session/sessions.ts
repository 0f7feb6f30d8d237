// The sessions of this Pi process, which share one sidecar.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { undoChanges } from "../pi/compaction-values.ts";
import { installPatches } from "../pi/patches.ts";
import { releaseGlobal } from "../process-globals.ts";
import { sharedSupervisor } from "../sidecar/supervisor.ts";
import { Compactions } from "./compactions.ts";
import { Relay } from "./relay.ts";
import { RequestGuard } from "./request-guard.ts";

export interface Session {
  relay: Relay;
  requests: RequestGuard;
  compactions: Compactions;
}

/** By session manager, which is the one object that every view of a session has. */
function sessions(): Map<object, Session> {
  return releaseGlobal("sessions", () => new Map());
}

/** Call before the first prompt. A session that we do not serve is left as it is. */
export function watchRequests(): void {
  installPatches((sessionManager) => sessions().get(sessionManager));
}

/** If the extension is loaded twice, the session belongs to the copy that saw it first. */
export function sessionFor(pi: ExtensionAPI, ctx: ExtensionContext): Session {
  let session = sessions().get(ctx.sessionManager);
  if (!session || session.relay.isOver()) {
    // A subagent can be disposed of without a session_shutdown.
    for (const [key, other] of sessions()) if (other.relay.isOver()) release(key);
    const relay = new Relay(pi, ctx, sharedSupervisor());
    session = { relay, requests: new RequestGuard(relay), compactions: new Compactions(relay) };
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
