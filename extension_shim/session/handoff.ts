// Keeps what one session hands over until the next has started, and shows whether it is its child.
import { releaseGlobal } from "../process-globals.ts";
import type { HandOver } from "../protocol.ts";
import type { Relay } from "./relay.ts";

/** By the file of the session that was left. */
function waiting(): Map<string, HandOver> {
  return releaseGlobal("handoffs", () => new Map());
}

export async function handOver(parent: Relay): Promise<void> {
  const file = parent.ctx.sessionManager.getSessionFile();
  const effects = await parent.forward({ event: { type: "leaving" } }, "if history is cut");
  const handed = effects?.find((effect) => effect.type === "hand_over");
  if (file && handed) waiting().set(file, handed);
}

/** `previousFile` is that of the session which Pi has just left. A plain /new has no parent. */
export function takeOver(child: Relay, previousFile: string, isFork: boolean): void {
  const handed = waiting().get(previousFile);
  waiting().delete(previousFile);
  if (!handed) return;
  // A fork has its own copy of the branch, up to the point at which it was made.
  if (isFork) void child.forward({ event: { type: "forked", pins: handed.pins } }, "never");
  else if (child.ctx.sessionManager.getHeader()?.parentSession === previousFile) child.apply(handed.effects);
}
