// Pi calls extensions in load order, so an event cannot show what a later extension will do.
// These wrappers around exported classes can. docs/architecture.md gives the reasons.

import type { Api, Model } from "@earendil-works/pi-ai";
import { AgentSession, type ExtensionContext, ExtensionRunner, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import type { AgentMessage } from "../messages.ts";
import { processGlobal } from "../process-globals.ts";
import { forgetWindow } from "./learnt-window.ts";
import { wrapMethod } from "./wrap-method.ts";

/** Each method runs every extension's handlers through `handlers`, and so sees their last word. */
export interface RequestObserver {
  aroundContext(
    ctx: ExtensionContext,
    stored: AgentMessage[],
    handlers: () => Promise<AgentMessage[]>,
  ): Promise<AgentMessage[]>;
  aroundPayload(handlers: () => Promise<unknown>): Promise<unknown>;
}

export interface CompactionObserver {
  /** Runs one of Pi's attempts to compact. It may call `compact` a second time. */
  aroundCompaction<T>(compact: () => Promise<T>, isAutomatic: boolean): Promise<T>;
  onPrompt(): void;
}

type FindObserver = (
  sessionManager: object,
) => { requests: RequestObserver; secondTry: CompactionObserver } | undefined;

/** AgentSession, with the private method that every automatic compaction goes through. */
type Internals = Pick<AgentSession, "sessionManager"> & { _runAutoCompaction(): Promise<boolean> };

/** Maps a session manager to its AgentSession, which Pi gives an extension no way to reach. */
export function agentSessions(): WeakMap<object, AgentSession> {
  return processGlobal("agent sessions", () => new WeakMap());
}

/** Maps a session manager to whether the last call of compact() came while a run was going on. */
export function interruptions(): WeakMap<object, boolean> {
  return processGlobal("interruptions", () => new WeakMap());
}

/** Maps the abort signal of a run to the model that a router chose last in that run. */
export function routedModels(): WeakMap<AbortSignal, Model<Api>> {
  return processGlobal("routed models", () => new WeakMap());
}

/** Wraps Pi's methods. Each load of the extension calls this, and replaces the wrappers of the one before. */
export function installPatches(find: FindObserver): void {
  attempt("wrap emitContext", () => patchContext(find));
  attempt("wrap emitBeforeProviderRequest", () => patchPayload(find));
  // An embedding program calls the first only if it wants session_start, and /reload calls neither.
  attempt("wrap bindExtensions", () => before("bindExtensions", noteSession));
  attempt("wrap prompt", () => patchPrompt(find));
  attempt("wrap getActiveToolNames", () => before("getActiveToolNames", noteSession));
  attempt("wrap compact", () => patchManualCompaction(find));
  attempt("wrap _runAutoCompaction", () => patchAutomaticCompaction(find));
  attempt("wrap setModel", patchSelection);
  attempt("wrap resolveModel", patchRouting);
}

function patchContext(find: FindObserver): void {
  wrapMethod(ExtensionRunner.prototype, "emitContext", (runner, handlers, [stored]) => {
    const observed = attempt("see a request", () => {
      const ctx = runner.createContext();
      return find(ctx.sessionManager)?.requests.aroundContext(ctx, stored, handlers);
    });
    return observed ?? handlers();
  });
}

function patchPayload(find: FindObserver): void {
  wrapMethod(ExtensionRunner.prototype, "emitBeforeProviderRequest", (runner, handlers) => {
    const observer = attempt("see a payload", () => find(runner.createContext().sessionManager)?.requests);
    return observer ? observer.aroundPayload(handlers) : handlers();
  });
}

function patchPrompt(find: FindObserver): void {
  before("prompt", (session) => {
    noteSession(session);
    find(session.sessionManager)?.secondTry.onPrompt();
  });
}

function patchManualCompaction(find: FindObserver): void {
  wrapMethod(AgentSession.prototype, "compact", (session, compact) => {
    attempt("see whether a compaction interrupts a run", () => noteInterruption(session));
    return withObserver(find, session, compact, false);
  });
}

function patchAutomaticCompaction(find: FindObserver): void {
  wrapMethod(AgentSession.prototype as unknown as Internals, "_runAutoCompaction", (session, compact) => {
    return withObserver(find, session, compact, true);
  });
}

function withObserver<T>(
  find: FindObserver,
  session: Pick<AgentSession, "sessionManager">,
  compact: () => Promise<T>,
  isAutomatic: boolean,
): Promise<T> {
  const around = () => find(session.sessionManager)?.secondTry.aroundCompaction(compact, isAutomatic);
  return attempt("see a compaction", around) ?? compact();
}

/** Ends a learnt window when its model is selected. Pi sends no event if that model is selected already. */
function patchSelection(): void {
  wrapMethod(AgentSession.prototype, "setModel", (_session, select, [model]) => {
    attempt("end a learnt window", () => forgetWindow(model));
    return select();
  });
}

function patchRouting(): void {
  // Older versions have no virtual models.
  if (typeof ModelRuntime.prototype.resolveModel !== "function") return;
  wrapMethod(ModelRuntime.prototype, "resolveModel", async (_runtime, resolve, [, , options]) => {
    const route = await resolve();
    const signal = options?.signal;
    if (signal) attempt("note a router's choice", () => routedModels().set(signal, route.model));
    return route;
  });
}

function noteSession(session: AgentSession): void {
  agentSessions().set(session.sessionManager, session);
}

function noteInterruption(session: AgentSession): void {
  interruptions().set(session.sessionManager, session.isStreaming);
}

type SessionMethod = "bindExtensions" | "prompt" | "getActiveToolNames";

function before(name: SessionMethod, look: (session: AgentSession) => void): void {
  wrapMethod(AgentSession.prototype, name, (session, proceed) => {
    attempt(`look at the session in ${name}`, () => look(session));
    return proceed();
  });
}
