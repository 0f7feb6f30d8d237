// Relays the two events of a compaction, and carries the note's tag from the first to the second.
import { randomBytes } from "node:crypto";
import type { SessionBeforeCompactEvent, SessionCompactEvent } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { addNote, hasKnownShape, leaveOutOurMessages } from "../pi/preparation.ts";
import type { Relay } from "./relay.ts";

export class Compactions {
  /** Pi may compact between taking a prompt and storing it. */
  nextPrompt = "";
  private readonly relay: Relay;
  private tag = "";

  constructor(relay: Relay) {
    this.relay = relay;
  }

  async before(given: SessionBeforeCompactEvent): Promise<{ cancel: true } | undefined> {
    const { type, reason, willRetry } = given;
    const tag = randomBytes(3).toString("hex");
    const nextPrompt = this.relay.run.phase === "idle" && reason !== "manual" ? this.nextPrompt : "";
    const event = { type, reason, willRetry, fromExtension: false, isIdle: this.relay.ctx.isIdle(), tag, nextPrompt };
    this.tag = "";
    const effects = await this.relay.forward({ event }, "needed");
    if (effects?.some((effect) => effect.type === "cancel_compaction")) return { cancel: true };
    if (!hasKnownShape(given)) return undefined;
    // With no answer from the sidecar, our messages are still kept from the summariser.
    const { weightless = true, note = null } = effects?.find((effect) => effect.type === "summarise") ?? {};
    const hasWork = attempt("prepare a summary", () => leaveOutOurMessages(given, weightless)) ?? true;
    // Bare Pi would not have started this one. Any other reason has someone waiting for the result.
    if (!hasWork && weightless && reason === "threshold") return { cancel: true };
    if (note && addNote(given.preparation, note)) this.tag = tag;
    return undefined;
  }

  async after({ type, reason, willRetry, fromExtension }: SessionCompactEvent): Promise<void> {
    const { relay, tag } = this;
    const event = { type, reason, willRetry, fromExtension, isIdle: relay.ctx.isIdle(), tag, nextPrompt: "" };
    this.tag = "";
    await relay.forward({ event }, "needed");
    await relay.refresh(true);
  }
}
