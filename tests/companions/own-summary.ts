// Supplies the summary itself, and quotes the first line of a skill block in it.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("session_before_compact", ({ preparation: { firstKeptEntryId, tokensBefore } }) => ({
    compaction: { summary: 'Summary number own.\n<skill name="alpha" location="x">\n', firstKeptEntryId, tokensBefore },
  }));
}
