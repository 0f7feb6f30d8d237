// Whether another extension can change what the model reads. Pi's own check counts our handlers too.
import type { AgentSession, Extension } from "@earendil-works/pi-coding-agent";
import { RESTORE } from "../names.ts";
import { processGlobal } from "../process-globals.ts";

const FILTERING_EVENTS = ["tool_result", "message_end", "context", "context_with_system"];

/** By session manager. The patches fill it in. */
export function agentSessions(): WeakMap<object, AgentSession> {
  return processGlobal("agent sessions", () => new WeakMap());
}

export function canFilter(sessionManager: object): boolean {
  return othersHandle(sessionManager, FILTERING_EVENTS);
}

/** True when in doubt, since the other answer could leak what a filter hides. */
export function othersHandle(sessionManager: object, events: string[]): boolean {
  const runner = agentSessions().get(sessionManager)?.extensionRunner;
  const { extensions } = (runner ?? {}) as { extensions?: Extension[] };
  if (!Array.isArray(extensions)) return true;
  // We may be loaded twice, and from any path.
  const others = extensions.filter((extension) => !extension.messageRenderers?.has(RESTORE));
  return others.some(({ handlers }) => !(handlers instanceof Map) || events.some((name) => handlers.get(name)?.length));
}
