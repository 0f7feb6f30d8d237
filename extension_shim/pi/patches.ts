// Pi calls extensions in load order, so an event cannot show what a later extension will do.
// These wrappers around exported classes can. docs/architecture.md gives the reasons.

import type { Api, Model } from "@earendil-works/pi-ai";
import { AgentSession, type ExtensionContext, ExtensionRunner, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import type { AgentMessage } from "../messages.ts";
import { processGlobal } from "../process-globals.ts";
import { agentSessions } from "./filters.ts";

export type Handlers = () => Promise<AgentMessage[]>;

export interface RequestObserver {
  /** Runs Pi's context handlers through `handlers`, and may then change the result. */
  aroundContext(ctx: ExtensionContext, stored: AgentMessage[], handlers: Handlers): Promise<AgentMessage[]>;
}

type Find = (sessionManager: object) => RequestObserver | undefined;

/** Install once for each process. A session that `find` does not know is left as it is. */
export function installPatches(find: Find): void {
  attempt("wrap emitContext", () => patchContext(find));
  // An embedding program calls the first only if it wants session_start.
  attempt("wrap bindExtensions", () => before("bindExtensions", noteSession));
  attempt("wrap prompt", () => before("prompt", noteSession));
  attempt("wrap compact", () => before("compact", noteInterruption));
  attempt("wrap resolveModel", patchRouting);
}

/** The model that a router chose last, by the abort signal of its run. */
export function routedModels(): WeakMap<AbortSignal, Model<Api>> {
  return processGlobal("routed models", () => new WeakMap());
}

function patchRouting(): void {
  const { resolveModel } = ModelRuntime.prototype;
  // Older versions have no virtual models.
  if (typeof resolveModel !== "function") return;
  ModelRuntime.prototype.resolveModel = async function (...given) {
    const route = await resolveModel.apply(this, given);
    const signal = given[2]?.signal;
    if (signal) attempt("note a router's choice", () => routedModels().set(signal, route.model));
    return route;
  };
}

function patchContext(find: Find): void {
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

/** By session manager: whether the last call of compact() came while a run was going on. */
export function interruptions(): WeakMap<object, boolean> {
  return processGlobal("interruptions", () => new WeakMap());
}

function noteInterruption(session: AgentSession): void {
  interruptions().set(session.sessionManager, session.isStreaming);
}

function noteSession(session: AgentSession): void {
  agentSessions().set(session.sessionManager, session);
}

function before(name: "bindExtensions" | "prompt" | "compact", look: (session: AgentSession) => void): void {
  const method = AgentSession.prototype[name];
  if (typeof method !== "function") throw new TypeError();
  function wrapped(this: AgentSession, ...given: unknown[]): unknown {
    attempt(`look at the session in ${name}`, () => look(this));
    return Reflect.apply(method, this, given);
  }
  Object.assign(AgentSession.prototype, { [name]: wrapped });
}
