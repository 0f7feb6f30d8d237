// Relays the events of a compaction, and gives one that has failed under our value a second try under Pi's.
import { randomBytes } from "node:crypto";
import type { SessionBeforeCompactEvent, SessionCompactEvent } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { ROOM_FOR_AN_ANSWER } from "../names.ts";
import { giveUpLearntWindow, isSummaryHarder, loadedCompaction, usePisOwn } from "../pi/compaction-values.ts";
import { type CompactionObserver, interruptions } from "../pi/patches.ts";
import {
  addNote,
  giveTheSummariserItsReserve,
  hasKnownShape,
  leaveOutOurMessages,
  undoSplitAtOurEntries,
} from "../pi/preparation.ts";
import type { Compaction } from "../protocol.ts";
import type { Relay } from "./relay.ts";

export class Compactions implements CompactionObserver {
  lastInput = "";
  private readonly relay: Relay;
  /** Carries the tag of our note from the compaction's start to its end. */
  private tag = "";
  /** Our values make the compaction in progress harder than it would be in bare Pi. */
  private isHarder = false;
  private hasFailedForOurValue = false;
  /** If the compaction fails, the next request still fits, and Pi will try again by itself. */
  private canPiGoOn = false;
  private prompts = 0;

  constructor(relay: Relay) {
    this.relay = relay;
  }

  async aroundCompaction<T>(compact: () => Promise<T>, isAutomatic: boolean): Promise<T> {
    // Pi is about to choose what to keep, and the sidecar has not seen the latest turn yet.
    if (isAutomatic) await this.relay.forward({ event: { type: "refresh", beforeRedraw: true } }, "needed");
    const prompts = this.prompts;
    this.hasFailedForOurValue = false;
    const first = compact();
    await first.catch(() => {});
    if (this.hasFailedForOurValue) {
      // After /compact, the terminal UI starts a prompt that was typed meanwhile. A second try would abort it.
      const wouldAbortAPrompt = !isAutomatic && this.prompts > prompts;
      if (this.canPiGoOn || wouldAbortAPrompt) return first;
    }
    try {
      return await (this.hasFailedForOurValue ? compact() : first);
    } finally {
      // Pi's value may leave nothing to summarise. Under it, Pi would then never compact again.
      this.usePisOwnValues(false);
    }
  }

  onPrompt(): void {
    this.prompts++;
  }

  /** Gives Pi its own values back, since ours leave the summariser less room to write. */
  failed({ aborted }: { aborted: boolean }): void {
    if (this.isHarder && !aborted) {
      this.hasFailedForOurValue = true;
      this.usePisOwnValues(true);
    } else if (!aborted) {
      giveUpLearntWindow(this.relay.ctx);
    }
    this.isHarder = false;
  }

  async before(given: SessionBeforeCompactEvent): Promise<{ cancel: true } | undefined> {
    const tag = randomBytes(3).toString("hex");
    const event = this.describe(given, tag);
    const { ctx } = this.relay;
    this.tag = "";
    this.isHarder = isSummaryHarder(ctx);
    const effects = await this.relay.forward({ event }, "needed");
    if (effects?.some((effect) => effect.type === "cancel_compaction")) return { cancel: true };
    if (!hasKnownShape(given)) return undefined;
    const ceiling = (ctx.model?.contextWindow ?? 0) - ROOM_FOR_AN_ANSWER;
    this.canPiGoOn = given.reason === "threshold" && given.preparation.tokensBefore < ceiling;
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
    this.isHarder = false;
    this.usePisOwnValues(false);
    await this.relay.forward({ event }, "needed");
    await this.relay.refresh(true);
  }

  private usePisOwnValues(usesPisOwn: boolean): void {
    attempt("change Pi's compaction values", () => usePisOwn(this.relay.ctx.sessionManager, usesPisOwn));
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
