// Pi calls extensions in load order, so an event cannot show what a later extension will do.
// These wrappers around exported classes can. docs/architecture.md gives the reasons.
import { AgentSession, type ExtensionContext, ExtensionRunner } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import type { AgentMessage } from "../messages.ts";
import { settingsManagers } from "./settings-source.ts";

export type Handlers = () => Promise<AgentMessage[]>;

export interface Tapped {
  /** Runs Pi's context handlers through `handlers`, and has the last word on the result. */
  aroundContext(ctx: ExtensionContext, stored: AgentMessage[], handlers: Handlers): Promise<AgentMessage[]>;
}

type Find = (sessionManager: object) => Tapped | undefined;

/** Install once for each process. A session that `find` does not know is left as it is. */
export function installTaps(find: Find): void {
  attempt("wrap emitContext", () => tapContext(find));
  // An embedding program calls the first only if it wants session_start.
  attempt("wrap bindExtensions", () => noteSettingsAt("bindExtensions"));
  attempt("wrap prompt", () => noteSettingsAt("prompt"));
}

function tapContext(find: Find): void {
  const { emitContext } = ExtensionRunner.prototype;
  if (typeof emitContext !== "function") throw new TypeError();
  ExtensionRunner.prototype.emitContext = function (...given) {
    const handlers: Handlers = () => emitContext.apply(this, given);
    const guarded = attempt("see a request", () => {
      const ctx = this.createContext();
      return find(ctx.sessionManager)?.aroundContext(ctx, given[0], handlers);
    });
    return guarded ?? handlers();
  };
}

function noteSettingsAt(name: "bindExtensions" | "prompt"): void {
  const method = AgentSession.prototype[name];
  if (typeof method !== "function") throw new TypeError();
  function wrapped(this: AgentSession, ...given: unknown[]): unknown {
    attempt("find Pi's settings", () => settingsManagers().set(this.sessionManager, this.settingsManager));
    return Reflect.apply(method, this, given);
  }
  Object.assign(AgentSession.prototype, { [name]: wrapped });
}
