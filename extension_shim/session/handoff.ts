// Keeps what one session hands over until the next has started, and shows whether it is its child.
import { releaseGlobal } from "../process-globals.ts";
import type { HandOver } from "../protocol.ts";
import type { Relay } from "./relay.ts";

/** Maps the file of a session that was left to what that session hands over. */
function waiting(): Map<string, HandOver> {
  return releaseGlobal("handoffs", () => new Map());
}

export async function handOver(parent: Relay): Promise<void> {
  const file = parent.ctx.sessionManager.getSessionFile();
  const effects = await parent.forward({ event: { type: "leaving" } }, "if history is cut");
  const handed = effects?.find((effect) => effect.type === "hand_over");
  if (file && handed) waiting().set(file, handed);
}

/** Applies what the session in `previousFile` handed over, if this one is its child. A plain /new is not. */
export function takeOver(child: Relay, previousFile: string, isFork: boolean): void {
  const handed = waiting().get(previousFile);
  waiting().delete(previousFile);
  if (!handed) return;
  // A fork has its own copy of the branch, up to the point at which it was made.
  if (isFork) void child.forward({ event: { type: "forked", pins: handed.pins } }, "never");
  else if (child.ctx.sessionManager.getHeader()?.parentSession === previousFile) child.apply(handed.effects);
}
