// What is added to a request while the sidecar is down: the restores that are stored already.
import type { AgentMessage } from "../messages.ts";
import { PLACED, RESTORE } from "../names.ts";
import type { Addition, Call, Placed, Restore, Start } from "../protocol.ts";
import { dataOf, textsOf, wholeText } from "../restores.ts";
import { newestFirst, sinceCompaction } from "./branch.ts";
import type { Sessions } from "./store.ts";

export function storedAdditions(
  sessions: Sessions,
  request: AgentMessage[],
  start: Start,
  { window, canFilter }: Pick<Call, "window" | "canFilter">,
): Addition[] {
  // By number, so that a replacement takes the place of the original.
  const restores = new Map<number, Restore>();
  const places = new Map<number, Placed>();
  for (const entry of sinceCompaction(sessions)) {
    const [restore, placed] = [dataOf<Restore>(entry, RESTORE), dataOf<Placed>(entry, PLACED)];
    if (restore && Array.isArray(restore.parts)) restores.set(restore.number, restore);
    if (placed) places.set(placed.number, placed);
  }
  const additions: Addition[] = [];
  for (const restore of restores.values()) {
    const placed = places.get(restore.number);
    const isTooLarge = window > 0 && restore.window > window;
    const mayGetRoundAFilter = canFilter && !placed && !restore.besideFilter;
    const text = isTooLarge || mayGetRoundAFilter ? "" : wholeText(restore, textsOf(restore, newestFirst(sessions)));
    if (text) additions.push({ message: indexOf(placed, request, start), text });
  }
  return additions;
}

function indexOf(placed: Placed | undefined, request: AgentMessage[], start: Start): number | null {
  if (placed?.message === null) return null;
  const [role, time] = placed?.message ?? [];
  const index = request.findIndex((message) => message.role === role && message.timestamp === time);
  return index < start.first ? start.message : index;
}
