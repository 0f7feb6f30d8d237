// The sessions of this Pi process, which share one sidecar.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { installTaps } from "./pi/taps.ts";
import { lasting, supervisor } from "./process-globals.ts";
import { Relay } from "./session/relay.ts";

function relays(): Map<object, Relay> {
  if (!lasting.relays) {
    lasting.relays = new Map();
    installTaps((sessionManager) => lasting.relays?.get(sessionManager));
  }
  return lasting.relays;
}

/** If the extension is loaded twice, the relay belongs to the copy that saw the session first. */
export function relayFor(pi: ExtensionAPI, ctx: ExtensionContext): Relay {
  let relay = relays().get(ctx.sessionManager);
  if (!relay || relay.isOver()) {
    // A subagent can be disposed of without a session_shutdown.
    for (const [key, other] of relays()) if (other.isOver()) release(key);
    relay = new Relay(pi, ctx, supervisor());
    relays().set(ctx.sessionManager, relay);
  }
  relay.ctx = ctx;
  return relay;
}

export function release(sessionManager: object): void {
  relays().get(sessionManager)?.close();
  relays().delete(sessionManager);
}

export function stopIfUnused(): void {
  if ([...relays().values()].some((relay) => !relay.isOver())) return;
  lasting.supervisor?.stop();
  delete lasting.supervisor;
}
