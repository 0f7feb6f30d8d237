// What is added to a request while the sidecar is down: the restores that are stored already.
// Each says which window and which audience it is for, and the checks of those are repeated here.
import { isAbsolute } from "node:path";
import type { AgentMessage } from "../messages.ts";
import { RESTORE, SEEN } from "../names.ts";
import type { Addition, AddToRequest, Call, Filter, Host, MessageId, Part, Restore, Seen, Start } from "../protocol.ts";
import { aroundASummary, dataOf, textsOf, wholeText } from "../restores.ts";
import { newestFirst, type SessionManager, sinceCompaction } from "./branch.ts";
import { answeredRestores, tokensIn } from "./counting.ts";

type Recipient = Pick<Call, "model" | "window" | "filters"> & Pick<Host, "projectId">;

export function storedAdditions(
  manager: SessionManager,
  request: AgentMessage[],
  start: Start,
  recipient: Recipient,
): Omit<AddToRequest, "type"> {
  // By number, so that a replacement takes the place of the original.
  const restores = new Map<number, Restore>();
  const anchors: Seen["anchors"] = {};
  for (const entry of sinceCompaction(manager)) {
    const restore = dataOf<Restore>(entry, RESTORE);
    if (restore && Array.isArray(restore.parts)) restores.set(restore.number, restore);
    Object.assign(anchors, dataOf<Seen>(entry, SEEN)?.anchors);
  }
  const additions: Addition[] = [];
  const answered = answeredRestores(manager);
  let uncountedTokens = 0;
  for (const restore of restores.values()) {
    if (!fitsWindow(restore, recipient) || !isForAudience(restore, recipient)) continue;
    const allowed = withAllowedParts(restore, recipient);
    if (!allowed.firstLine) continue;
    const texts = textsOf(allowed, newestFirst(manager));
    const message = indexOf(anchors[restore.number], request, start);
    const joinsASummary = message !== null && request[message]?.role === "compactionSummary";
    const text = joinsASummary
      ? aroundASummary(allowed, texts)
      : { beforeSummary: "", text: wholeText(allowed, texts) };
    const addition = { message, ...text };
    additions.push(addition);
    if (!answered.has(restore.number)) uncountedTokens += tokensIn([addition]);
  }
  return { additions, uncountedTokens };
}

function fitsWindow({ leastWindow }: Restore, { window }: Recipient): boolean {
  return window === 0 || window >= leastWindow;
}

/**
 * Whether the restore may go to this provider behind these filters, as `may_send_again` in sources.py.
 * A restore with no audience was made under `bypassFilters: true`.
 */
function isForAudience(restore: Restore, { model, filters }: Recipient): boolean {
  const { audience } = restore;
  if (audience === null) return true;
  const untrusted = filters.filter((filter) => !wasTrusted(filter, restore));
  if (untrusted.length === 0) return true;
  if (!model.startsWith(`${audience.provider}/`)) return false;
  return untrusted.every(({ id }) => audience.filters.includes(id));
}

/**
 * Whether the user trusted this extension when the restore was made.
 * Release 4.0.0, which stored no project, trusted a project's extension by a name that others share.
 */
function wasTrusted({ id, name }: Filter, { audience, project }: Restore): boolean {
  if (!project && isAbsolute(name)) return false;
  return audience?.trusted?.includes(id) ?? false;
}

/**
 * Whether this part may go out again, as `may_keep` in sources.py.
 * Where the sidecar would need the disk to be sure, the part is left out.
 */
function mayKeep(part: Part, { audience, project }: Restore, { model, projectId }: Recipient): boolean {
  if (part.role === "skill" && !part.digest) return true;
  // A line about a pin from another folder would send the model to this folder's file.
  if (!part.digest) return project === projectId || (part.role !== "file" && part.reason !== "filtered");
  const hadBy = audience?.filters.length ? audience.provider : part.hadBy;
  if (hadBy) return model.startsWith(`${hadBy}/`);
  // The text is from disk. Earlier releases also took references and documents from there.
  return Boolean(project) || part.role === "skill" || part.role === "file";
}

function withAllowedParts(restore: Restore, recipient: Recipient): Restore {
  const parts = restore.parts.filter((part) => mayKeep(part, restore, recipient));
  const gone = restore.parts.filter((part) => !parts.includes(part));
  const listsOneThatIsGone = (line: string) => gone.some(({ heading }) => line.startsWith(`${heading}:`));
  const lines = (restore.leadIn ?? "").split("\n").filter((line) => !listsOneThatIsGone(line));
  const hasSomethingToSay = restore.usersRequest || parts.some((part) => part.digest || part.note);
  return { ...restore, parts, leadIn: lines.join("\n"), firstLine: hasSomethingToSay ? restore.firstLine : "" };
}

/**
 * Returns the index of the message that is to carry a restore, or null for a message of its own.
 * `anchor` is undefined if no request has chosen a message yet.
 */
function indexOf(anchor: MessageId | null | undefined, request: AgentMessage[], start: Start): number | null {
  if (anchor === null) return null;
  const [role, time] = anchor ?? [];
  const index = request.findIndex((message) => message.role === role && message.timestamp === time);
  return index < start.first ? start.message : index;
}
