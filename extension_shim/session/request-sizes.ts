// What the provider's answers show about the size of request that it takes.
import { isContextOverflow } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../messages.ts";
import type { Call } from "../protocol.ts";

export class RequestSizes {
  private readonly sessions: ExtensionContext["sessionManager"];
  /** By model. */
  private readonly largest = new Map<string, number>();
  private selected = "";
  private refusedBy: string[] = [];
  private isCounting = false;

  constructor(sessions: ExtensionContext["sessionManager"]) {
    this.sessions = sessions;
  }

  /** Sizes matter only once a request has been refused, so most sessions are never counted. */
  note(entries: SessionEntry[]): void {
    if (this.isCounting) this.count(entries);
    else if (entries.some(isRefusal)) this.count(this.sessions.getEntries());
  }

  facts(ctx: ExtensionContext, model: string): Pick<Call, "accepted" | "refused"> {
    const refused = this.refusedBy.includes(model) ? Math.floor(ctx.getContextUsage()?.tokens ?? 0) : null;
    return { accepted: this.largest.get(model) ?? 0, refused };
  }

  private count(entries: SessionEntry[]): void {
    this.isCounting = true;
    for (const entry of entries) {
      if (entry.type === "model_change") this.selected = `${entry.provider}/${entry.modelId}`;
      if (entry.type === "compaction") this.refusedBy = [];
      const message = messageOf(entry);
      if (message?.role !== "assistant") continue;
      const { provider, model, usage } = message;
      // An answer can carry another name than was selected: an alias's target, or a router's choice.
      const names = [this.selected, `${provider}/${model}`];
      const size = Math.floor(usage?.input + usage?.cacheRead + usage?.cacheWrite) || 0;
      for (const name of names) this.largest.set(name, Math.max(size, this.largest.get(name) ?? 0));
      this.refusedBy = isRefusal(entry) ? names : [];
    }
  }
}

function isRefusal(entry: SessionEntry): boolean {
  const message = messageOf(entry);
  return message?.role === "assistant" && message.stopReason === "error" && isContextOverflow(message);
}
