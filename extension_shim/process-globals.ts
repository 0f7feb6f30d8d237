// Pi evaluates our modules again on /reload and for subagents. Only globalThis lasts.
import type { Relay } from "./session/relay.ts";
import { Supervisor } from "./sidecar/supervisor.ts";

interface Lasting {
  /** By session manager, which is the one object that every view of a session has. */
  relays?: Map<object, Relay>;
  supervisor?: Supervisor;
}

const KEY = Symbol.for("pi-skill-reinject");
const holder = globalThis as { [KEY]?: Lasting };
holder[KEY] ??= {};
export const lasting = holder[KEY];

export function supervisor(): Supervisor {
  lasting.supervisor ??= new Supervisor();
  return lasting.supervisor;
}
