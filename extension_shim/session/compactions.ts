// Relays the two events of a compaction, and prepares what the summariser reads.
import { randomBytes } from "node:crypto";
import type { SessionBeforeCompactEvent, SessionCompactEvent } from "@earendil-works/pi-coding-agent";
import { loadedCompaction } from "../pi/compaction-values.ts";
import { interruptions } from "../pi/patches.ts";
import {
  addNote,
  giveTheSummariserItsReserve,
  hasKnownShape,
  leaveOutOurMessages,
  undoSplitAtOurEntries,
} from "../pi/preparation.ts";
import type { Compaction } from "../protocol.ts";
import type { Relay } from "./relay.ts";

export class Compactions {
  lastInput = "";
  private readonly relay: Relay;
  /** Carries the tag of our note from the compaction's start to its end. */
  private tag = "";

  constructor(relay: Relay) {
    this.relay = relay;
  }

  async before(given: SessionBeforeCompactEvent): Promise<{ cancel: true } | undefined> {
    const tag = randomBytes(3).toString("hex");
    const event = this.describe(given, tag);
    const { ctx } = this.relay;
    this.tag = "";
    const effects = await this.relay.forward({ event }, "needed");
    if (effects?.some((effect) => effect.type === "cancel_compaction")) return { cancel: true };
    if (!hasKnownShape(given)) return undefined;
    const loaded = ctx.model && loadedCompaction(ctx.sessionManager, ctx.model);
    if (loaded) giveTheSummariserItsReserve(given.preparation, loaded.reserveTokens);
    undoSplitAtOurEntries(given);
    leaveOutOurMessages(given.preparation);
    const note = effects?.find((effect) => effect.type === "note_for_summary");
    if (note && addNote(given.preparation, note.text)) this.tag = tag;
    return undefined;
  }

  async after(given: SessionCompactEvent): Promise<void> {
    const event = this.describe(given, this.tag);
    this.tag = "";
    await this.relay.forward({ event }, "needed");
    await this.relay.refresh(true);
  }

  private describe(given: SessionBeforeCompactEvent | SessionCompactEvent, tag: string): Compaction {
    const { ctx } = this.relay;
    return {
      type: given.type,
      reason: given.reason,
      willRetry: given.willRetry,
      fromExtension: "fromExtension" in given && given.fromExtension,
      isIdle: ctx.isIdle(),
      interruptedRun: given.reason === "manual" && interruptions().get(ctx.sessionManager) === true,
      tag,
      lastInput: this.lastInput,
    };
  }
}
