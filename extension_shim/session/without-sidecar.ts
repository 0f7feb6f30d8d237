// What is added to a request while the sidecar is down: the restores that are stored already.
// Each says which window and which audience it is for, and the checks of those are repeated here.
import type { AgentMessage } from "../messages.ts";
import { RESTORE, SEEN } from "../names.ts";
import type { Addition, Call, MessageId, Part, Restore, Seen, Start } from "../protocol.ts";
import { dataOf, textsOf, wholeText } from "../restores.ts";
import { newestFirst, type SessionManager, sinceCompaction } from "./branch.ts";

type Recipient = Pick<Call, "model" | "window" | "filters">;

export function storedAdditions(
  manager: SessionManager,
  request: AgentMessage[],
  start: Start,
  recipient: Recipient,
): Addition[] {
  // By number, so that a replacement takes the place of the original.
  const restores = new Map<number, Restore>();
  const anchors: Seen["anchors"] = {};
  for (const entry of sinceCompaction(manager)) {
    const restore = dataOf<Restore>(entry, RESTORE);
    if (restore && Array.isArray(restore.parts)) restores.set(restore.number, restore);
    Object.assign(anchors, dataOf<Seen>(entry, SEEN)?.anchors);
  }
  const additions: Addition[] = [];
  for (const restore of restores.values()) {
    if (!fitsWindow(restore, recipient) || !isForAudience(restore, recipient)) continue;
    const allowed = withAllowedParts(restore, recipient);
    const text = wholeText(allowed, textsOf(allowed, newestFirst(manager)));
    if (text) additions.push({ message: indexOf(anchors[restore.number], request, start), text });
  }
  return additions;
}

function fitsWindow({ leastWindow }: Restore, { window }: Recipient): boolean {
  return window === 0 || window >= leastWindow;
}

/** As `Disclosure.may_send_again` in sources.py. A restore with no audience bypasses the filters. */
function isForAudience({ audience }: Restore, { model, filters }: Recipient): boolean {
  if (audience === null) return true;
  const untrusted = filters.filter(({ id }) => !audience.trusted?.includes(id));
  if (untrusted.length === 0) return true;
  if (!model.startsWith(`${audience.provider}/`)) return false;
  return untrusted.every(({ id }) => audience.filters.includes(id));
}

/** As `Disclosure.may_keep`. A document that names no provider was taken from disk by an earlier release. */
function mayKeep(part: Part, { audience }: Restore, { model }: Recipient): boolean {
  if (!part.digest) return true;
  const hadBy = audience?.filters.length ? audience.provider : part.hadBy;
  return hadBy ? model.startsWith(`${hadBy}/`) : part.role !== "document";
}

function withAllowedParts(restore: Restore, recipient: Recipient): Restore {
  const parts = restore.parts.filter((part) => mayKeep(part, restore, recipient));
  const gone = restore.parts.filter((part) => !parts.includes(part));
  const listsOneThatIsGone = (line: string) => gone.some(({ heading }) => line.startsWith(`${heading}:`));
  const lines = (restore.leadIn ?? "").split("\n").filter((line) => !listsOneThatIsGone(line));
  return { ...restore, parts, leadIn: lines.join("\n"), firstLine: parts.length > 0 ? restore.firstLine : "" };
}

/** An anchor is null for a message of our own, and undefined if no request has chosen one yet. */
function indexOf(anchor: MessageId | null | undefined, request: AgentMessage[], start: Start): number | null {
  if (anchor === null) return null;
  const [role, time] = anchor ?? [];
  const index = request.findIndex((message) => message.role === role && message.timestamp === time);
  return index < start.first ? start.message : index;
}
