// Gives the summariser what bare Pi would give it. Pi goes on to use the `preparation` that it shows
// to extensions, but does not promise to, so its shape is checked before anything is changed.
import * as pi from "@earendil-works/pi-coding-agent";
import { log } from "../failures.ts";
import { type AgentMessage, isOurs } from "../messages.ts";
import { RESTORE } from "../names.ts";

type Preparation = pi.SessionBeforeCompactEvent["preparation"];

/** An entry, and the messages that it stands for in the context. */
interface Item {
  entry: pi.SessionEntry;
  messages: AgentMessage[];
}

const STARTS_A_TURN = ["user", "custom", "bashExecution", "branchSummary"];

export function hasKnownShape({ preparation, branchEntries }: pi.SessionBeforeCompactEvent): boolean {
  const known =
    Array.isArray(branchEntries) &&
    Array.isArray(preparation?.messagesToSummarize) &&
    Array.isArray(preparation.turnPrefixMessages) &&
    typeof preparation.isSplitTurn === "boolean" &&
    typeof preparation.firstKeptEntryId === "string" &&
    typeof preparation.settings?.keepRecentTokens === "number" &&
    !Object.isFrozen(preparation);
  if (!known) log("a compaction's preparation has an unknown shape, and was left alone");
  return known;
}

/**
 * Pi counts our message among the tokens to keep, and takes it for the start of a turn. This undoes
 * both. It returns false if bare Pi would have had nothing to summarise yet.
 */
export function leaveOutOurMessages(event: pi.SessionBeforeCompactEvent, weightless: boolean): boolean {
  const { preparation } = event;
  const items = itemsSinceSummary(event.branchEntries);
  if (!items.some((item) => item.messages.some(isOurs))) return true;
  const cut = items.findIndex((item) => item.entry.id === preparation.firstKeptEntryId);
  if (cut < 0) throw new RangeError("the first kept entry is not in the context");
  const theirs = items.map(({ entry, messages }) => ({ entry, messages: messages.filter((m) => !isOurs(m)) }));
  const keepsOurs = items.slice(cut).some((item) => item.messages.some(isOurs));
  const bareCut = weightless && keepsOurs ? Math.min(cut, cutPoint(theirs, preparation)) : cut;
  const hasWork = messagesOf(theirs.slice(0, bareCut)).length > 0;
  cutAt(preparation, theirs, cut, hasWork ? bareCut : cut);
  if (hasWork && bareCut < cut) unlistKeptFiles(event);
  return hasWork;
}

/** Only where earlier history is summarised anyway. Anywhere else, it would cause a request. */
export function addNote(preparation: Preparation, text: string): boolean {
  if (preparation.messagesToSummarize.length === 0) return false;
  const note: AgentMessage = { role: "user", content: [{ type: "text", text }], timestamp: Date.now() };
  preparation.messagesToSummarize = [...preparation.messagesToSummarize, note];
  return true;
}

/** For a branch summary. Pi holds on to this very list. */
export function leaveOutOurEntries({ preparation }: pi.SessionBeforeTreeEvent): void {
  const entries = preparation?.entriesToSummarize;
  if (!Array.isArray(entries)) throw new TypeError("entriesToSummarize is no list");
  for (let index = entries.length - 1; index >= 0; index--) {
    const entry = entries[index];
    if (entry?.type === "custom_message" && entry.customType === RESTORE) entries.splice(index, 1);
  }
}

function cutAt(preparation: Preparation, theirs: Item[], pisCut: number, cut: number): void {
  // Taken from Pi's lists and not from the entries, since another extension may have changed them.
  const listed = [...preparation.messagesToSummarize, ...preparation.turnPrefixMessages].filter((m) => !isOurs(m));
  const nowKept = messagesOf(theirs.slice(cut, pisCut));
  const dropped = listed.slice(0, Math.max(0, listed.length - nowKept.length));
  const [firstKept] = messagesOf(theirs.slice(cut));
  const startsTurn = (message: AgentMessage) => STARTS_A_TURN.includes(message.role);
  const turnStart = firstKept && !startsTurn(firstKept) ? dropped.findLastIndex(startsTurn) : -1;
  preparation.firstKeptEntryId = theirs[cut]?.entry.id ?? preparation.firstKeptEntryId;
  preparation.isSplitTurn = turnStart >= 0;
  preparation.messagesToSummarize = turnStart >= 0 ? dropped.slice(0, turnStart) : dropped;
  preparation.turnPrefixMessages = turnStart >= 0 ? dropped.slice(turnStart) : [];
}

/** A summary lists the files of the calls that it replaces, and those of the summary before it. */
function unlistKeptFiles({ preparation, branchEntries }: pi.SessionBeforeCompactEvent): void {
  const previous = branchEntries.findLast((entry) => entry.type === "compaction");
  const details = (previous?.fromHook ? {} : previous?.details) as Record<string, string[]> | undefined;
  const calls = [...preparation.messagesToSummarize, ...preparation.turnPrefixMessages]
    .flatMap((message) => (message.role === "assistant" ? message.content : []))
    .filter((part) => part.type === "toolCall");
  const { read, written, edited } = preparation.fileOps;
  const lists = [
    { tool: "read", files: read, earlier: details?.readFiles },
    { tool: "write", files: written, earlier: [] as string[] },
    { tool: "edit", files: edited, earlier: details?.modifiedFiles },
  ];
  for (const { tool, files, earlier = [] } of lists) {
    const paths = new Set([...earlier, ...calls.filter((call) => call.name === tool).map((c) => c.arguments?.path)]);
    for (const file of files) if (!paths.has(file)) files.delete(file);
  }
}

function cutPoint(items: Item[], { settings }: Preparation): number {
  const weighed = items.flatMap(({ entry, messages }, index): { entry: pi.SessionEntry; index: number }[] => {
    // Older versions count an earlier summary where its entry stands.
    if (entry.type === "compaction" && !canEditContext()) return [{ entry, index }];
    return messages.map((message) => ({ entry: { ...entry, type: "message", message }, index }));
  });
  const entries = weighed.map(({ entry }) => entry);
  const { firstKeptEntryIndex } = pi.findCutPoint(entries, 0, entries.length, settings.keepRecentTokens);
  return weighed[firstKeptEntryIndex]?.index ?? 0;
}

/** The versions that can also export the function that applies those edits. */
function canEditContext(): boolean {
  return typeof pi.buildSessionProjection === "function";
}

function itemsSinceSummary(branch: pi.SessionEntry[]): Item[] {
  if (canEditContext()) {
    return pi.buildSessionProjection(branch).entries.map(({ sourceEntry: entry, messages }) => ({
      entry,
      messages: entry.type === "compaction" ? [] : messages,
    }));
  }
  const last = branch.findLast((entry) => entry.type === "compaction");
  const firstKept = branch.findIndex((entry) => entry.id === last?.firstKeptEntryId);
  const start = firstKept >= 0 || !last ? Math.max(0, firstKept) : branch.indexOf(last);
  return branch.slice(start).map((entry) => ({
    entry,
    messages: entry.type === "compaction" ? [] : pi.sessionEntryToContextMessages(entry),
  }));
}

function messagesOf(items: Item[]): AgentMessage[] {
  return items.flatMap((item) => item.messages).filter((message) => message.role !== "system");
}
