// Relays the two events of a compaction, and carries the note's tag from the first to the second.
import { randomBytes } from "node:crypto";
import type { SessionBeforeCompactEvent, SessionCompactEvent } from "@earendil-works/pi-coding-agent";
import { addNote, hasKnownShape, leaveOutOurMessages, undoSplitAtOurEntries } from "../pi/preparation.ts";
import type { Relay } from "./relay.ts";

export class Compactions {
  lastInput = "";
  private readonly relay: Relay;
  private tag = "";

  constructor(relay: Relay) {
    this.relay = relay;
  }

  async before(given: SessionBeforeCompactEvent): Promise<{ cancel: true } | undefined> {
    const { type, reason, willRetry } = given;
    const tag = randomBytes(3).toString("hex");
    const { lastInput } = this;
    const event = { type, reason, willRetry, fromExtension: false, isIdle: this.relay.ctx.isIdle(), tag, lastInput };
    this.tag = "";
    const effects = await this.relay.forward({ event }, "needed");
    if (effects?.some((effect) => effect.type === "cancel_compaction")) return { cancel: true };
    if (!hasKnownShape(given)) return undefined;
    undoSplitAtOurEntries(given);
    leaveOutOurMessages(given.preparation);
    const note = effects?.find((effect) => effect.type === "note_for_summary");
    if (note && addNote(given.preparation, note.text)) this.tag = tag;
    return undefined;
  }

  async after({ type, reason, willRetry, fromExtension }: SessionCompactEvent): Promise<void> {
    const { relay, tag } = this;
    const event = { type, reason, willRetry, fromExtension, isIdle: relay.ctx.isIdle(), tag, lastInput: "" };
    this.tag = "";
    await relay.forward({ event }, "needed");
    await relay.refresh(true);
  }
}
