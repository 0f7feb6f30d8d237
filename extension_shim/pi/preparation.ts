// Gives the summariser what bare Pi would give it. Pi goes on to use the `preparation` that it shows
// to extensions, but does not promise to, so its shape is checked before anything is changed.
import {
  type SessionBeforeCompactEvent,
  type SessionBeforeTreeEvent,
  sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import { log } from "../failures.ts";
import { type AgentMessage, isOurEntry, isOurs } from "../messages.ts";

type Preparation = SessionBeforeCompactEvent["preparation"];

const STARTS_A_TURN = ["user", "custom", "bashExecution", "branchSummary"];

export function hasKnownShape({ preparation, branchEntries }: SessionBeforeCompactEvent): boolean {
  const known =
    Array.isArray(branchEntries) &&
    Array.isArray(preparation?.messagesToSummarize) &&
    Array.isArray(preparation.turnPrefixMessages) &&
    !Object.isFrozen(preparation);
  if (!known) log("a compaction's preparation has an unknown shape, and was left alone");
  return known;
}

/**
 * Joins a turn that Pi has split only because of our entries.
 * Pi moves its cut back over them, sees no turn start there, and would pay for a second summary.
 */
export function undoSplitAtOurEntries({ preparation, branchEntries }: SessionBeforeCompactEvent): void {
  const cut = branchEntries.findLastIndex((entry) => entry.id === preparation.firstKeptEntryId);
  const firstOfPis = branchEntries.slice(cut).find((entry) => !isOurEntry(entry));
  const [firstKept] = firstOfPis ? sessionEntryToContextMessages(firstOfPis) : [];
  if (cut < 0 || !firstKept) return;
  // The cut really is in the middle of a turn, as it would be in bare Pi.
  if (!STARTS_A_TURN.includes(firstKept.role)) return;
  preparation.messagesToSummarize = [...preparation.messagesToSummarize, ...preparation.turnPrefixMessages];
  preparation.turnPrefixMessages = [];
  preparation.isSplitTurn = false;
}

/** Gives the summariser Pi's own reserve. Before 1.4.0, a share of the reserve caps the summary's length. */
export function giveTheSummariserItsReserve(preparation: Preparation, reserveTokens: number): void {
  preparation.settings = { ...preparation.settings, reserveTokens };
}

/** Keeps our restores from the summariser. They are messages only while the guard is off. */
export function leaveOutOurMessages(preparation: Preparation): void {
  preparation.messagesToSummarize = preparation.messagesToSummarize.filter((message) => !isOurs(message));
  preparation.turnPrefixMessages = preparation.turnPrefixMessages.filter((message) => !isOurs(message));
}

/**
 * Adds our note to the history that is summarised, and returns whether it did.
 * With no such history, the note would cause a request of its own, so it is left out.
 */
export function addNote(preparation: Preparation, text: string): boolean {
  if (preparation.messagesToSummarize.length === 0) return false;
  const note: AgentMessage = { role: "user", content: [{ type: "text", text }], timestamp: Date.now() };
  preparation.messagesToSummarize = [...preparation.messagesToSummarize, note];
  return true;
}

/** Keeps our entries out of a branch summary. Pi holds on to this very list, so it is changed in place. */
export function leaveOutOurEntries({ preparation }: SessionBeforeTreeEvent): void {
  const entries = preparation.entriesToSummarize;
  for (let index = entries.length - 1; index >= 0; index--) {
    if (isOurEntry(entries[index])) entries.splice(index, 1);
  }
}
