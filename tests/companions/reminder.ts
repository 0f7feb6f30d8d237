// Adds a line to the last message of each request.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("context", ({ messages }) => {
    const last = messages.at(-1);
    if (last?.role === "user" && Array.isArray(last.content)) last.content.push({ type: "text", text: "Be brief." });
    return { messages };
  });
}
