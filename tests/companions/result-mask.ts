// A privacy filter for tool results. Pi stores them as it leaves them.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("tool_result", ({ content }) => ({
    content: content.map((part) =>
      part.type === "text" ? { ...part, text: part.text.replaceAll("PRIVATE-WORD", "[masked]") } : part,
    ),
  }));
}
