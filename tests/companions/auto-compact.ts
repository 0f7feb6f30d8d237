// Like pi-auto-compact: it has a command, compacts in the middle of a run, and then resumes it.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  let full = false;
  pi.registerCommand("auto-compact", { handler: async () => {} });
  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") full = message.usage.input > 52_000;
  });
  pi.on("tool_execution_end", (_event, ctx) => {
    if (full) ctx.compact({ onComplete: () => setTimeout(() => pi.sendUserMessage("Resume the work."), 10) });
  });
}
