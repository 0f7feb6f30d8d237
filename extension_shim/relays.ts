// The sessions of this Pi process, and the one sidecar that they share.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Relay } from "./relay.ts";
import { Supervisor } from "./supervisor.ts";
import { installTaps } from "./taps.ts";

interface Shared {
  /** By session manager, which is the one object that every view of a session has. */
  relays: Map<object, Relay>;
  supervisor?: Supervisor;
}

// Pi evaluates the module again on /reload and for subagents. Only globalThis lasts.
const KEY = Symbol.for("pi-skill-reinject");
const lasting = globalThis as { [KEY]?: Shared };

function shared(): Shared {
  if (!lasting[KEY]) {
    const relays = new Map<object, Relay>();
    lasting[KEY] = { relays };
    installTaps((sessionManager) => relays.get(sessionManager));
  }
  return lasting[KEY];
}

export function supervisor(): Supervisor {
  const state = shared();
  state.supervisor ??= new Supervisor();
  return state.supervisor;
}

/** If the extension is loaded twice, the relay belongs to the copy that saw the session first. */
export function relayFor(pi: ExtensionAPI, ctx: ExtensionContext): Relay {
  const { relays } = shared();
  let relay = relays.get(ctx.sessionManager);
  if (!relay || relay.isOver()) {
    // A subagent can be disposed of without a session_shutdown.
    for (const [key, other] of relays) if (other.isOver()) release(key);
    relay = new Relay(pi, ctx, supervisor());
    relays.set(ctx.sessionManager, relay);
  }
  relay.ctx = ctx;
  return relay;
}

export function release(sessionManager: object): void {
  const { relays } = shared();
  relays.get(sessionManager)?.close();
  relays.delete(sessionManager);
}

export function stopIfUnused(): void {
  const state = shared();
  if ([...state.relays.values()].some((relay) => !relay.isOver())) return;
  state.supervisor?.stop();
  delete state.supervisor;
}
