// Compacts in the middle of a run at 15,000 tokens, far under Pi's threshold, and resumes the run.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.registerCommand("compact-early", { handler: async () => {} });
  pi.on("tool_execution_end", (_event, ctx) => {
    const isFull = (ctx.getContextUsage()?.tokens ?? 0) > 15_000;
    if (isFull) ctx.compact({ onComplete: () => setTimeout(() => pi.sendUserMessage("Resume the work."), 10) });
  });
}
