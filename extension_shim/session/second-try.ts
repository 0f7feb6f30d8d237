// Our values must never stop what bare Pi would finish (SPEC.md, "Compaction values").
//
// Keeping less gives the summariser more to read, and a learnt window gives it less room. So when a
// compaction fails under our values, the next one runs under Pi's own. If Pi cannot go on without a
// compaction, as after a refused request, that next one is made at once.
import type { SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { ROOM_FOR_AN_ANSWER } from "../names.ts";
import { giveUpLearntWindow, isSummaryHarder, usePisOwn } from "../pi/compaction-values.ts";
import type { CompactionObserver } from "../pi/patches.ts";
import type { Relay } from "./relay.ts";

export class SecondTry implements CompactionObserver {
  private readonly relay: Relay;
  /** Our values make the compaction in progress harder than it would be in bare Pi. */
  private isHarder = false;
  private hasFailedUnderOurs = false;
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
    this.hasFailedUnderOurs = false;
    const first = compact();
    await first.catch(() => {});
    if (this.hasFailedUnderOurs) {
      // After /compact, the terminal UI starts a prompt that was typed meanwhile. A second try would abort it.
      const wouldAbortAPrompt = !isAutomatic && this.prompts > prompts;
      if (this.canPiGoOn || wouldAbortAPrompt) return first;
    }
    try {
      return await (this.hasFailedUnderOurs ? compact() : first);
    } finally {
      // Pi's values may have left nothing to summarise. Under them, Pi would then never compact again.
      this.returnToOurValues();
    }
  }

  onPrompt(): void {
    this.prompts++;
  }

  started({ reason, preparation }: SessionBeforeCompactEvent): void {
    const { ctx } = this.relay;
    const ceiling = (ctx.model?.contextWindow ?? 0) - ROOM_FOR_AN_ANSWER;
    this.isHarder = isSummaryHarder(ctx);
    this.canPiGoOn = reason === "threshold" && preparation?.tokensBefore < ceiling;
  }

  failed({ aborted }: { aborted: boolean }): void {
    const { ctx } = this.relay;
    this.hasFailedUnderOurs = this.isHarder && !aborted;
    this.isHarder = false;
    if (this.hasFailedUnderOurs) usePisOwn(ctx.sessionManager, true);
    else if (!aborted) giveUpLearntWindow(ctx);
  }

  returnToOurValues(): void {
    this.isHarder = false;
    attempt("give Pi our compaction values again", () => usePisOwn(this.relay.ctx.sessionManager, false));
  }
}
