// Compacts at the end of a turn by writing the entry, for which Pi sends no event.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("turn_end", ({ message, messageEntryId }) => {
    if (message.role !== "assistant" || message.usage.input < 52_000) return undefined;
    return { entries: [{ type: "compaction", summary: "Summary number quiet.", firstKeptEntryId: messageEntryId }] };
  });
}
