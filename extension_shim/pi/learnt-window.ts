// Gives a session's model the window that its server has shown. It is kept in memory, for this process.
//
// Pi's `setModel` would also store a change of model in the session, and reset the thinking level.
// So the agent gets a copy of its model that differs only in the window.
import type { Api, Model } from "@earendil-works/pi-ai";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { processGlobal } from "../process-globals.ts";
import type { Call } from "../protocol.ts";
import { keyOf } from "./models.ts";

type Learnt = Pick<Call, "learntWindow" | "evidenceSince">;

function learntByModel(): Map<string, Learnt> {
  return processGlobal("learnt windows", () => new Map());
}

/** Maps each of our copies to the model that it was made from. */
function originals(): WeakMap<Model<Api>, Model<Api>> {
  return processGlobal("declared models", () => new WeakMap());
}

export function declared(model: Model<Api>): Model<Api> {
  return originals().get(model) ?? model;
}

export function learntFor(model: Model<Api>): Learnt {
  // What a server showed to an earlier Pi process may no longer be true.
  return learntByModel().get(keyOf(model)) ?? { learntWindow: 0, evidenceSince: performance.timeOrigin };
}

/** Ends the learnt window, so that a server which has been given more room is noticed. */
export function forgetWindow(model: Model<Api>): void {
  learntByModel().set(keyOf(model), { learntWindow: 0, evidenceSince: Date.now() });
}

export function useWindow(session: AgentSession, model: Model<Api>, contextWindow: number): void {
  learntByModel().set(keyOf(model), { ...learntFor(model), learntWindow: contextWindow });
  if (model.contextWindow === contextWindow) return;
  const copy = { ...declared(model), contextWindow };
  originals().set(copy, declared(model));
  session.agent.state.model = copy;
}

/** Returns whether the session was using a learnt window. */
export function useDeclaredWindow(session: AgentSession): boolean {
  const original = session.model && originals().get(session.model);
  if (original) session.agent.state.model = original;
  return original !== undefined;
}
