// A privacy filter for requests. It stores nothing, so the session still holds the word.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("context", ({ messages }) => {
    const masked = JSON.stringify(messages).split("PRIVATE-WORD").join("[masked]");
    return { messages: JSON.parse(masked) };
  });
}
