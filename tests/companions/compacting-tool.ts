// Gives the model a tool that has the context compacted and the run resumed. It has no command.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.registerTool({
    name: "shrink",
    label: "shrink",
    description: "Make room.",
    parameters: { type: "object", properties: {} },
    execute: async () => ({ content: [{ type: "text", text: "Soon." }], details: {} }),
  });
  pi.on("tool_execution_end", ({ toolName }, ctx) => {
    const resume = () => setTimeout(() => pi.sendUserMessage("Resume the work."), 10);
    if (toolName === "shrink") ctx.compact({ onComplete: resume });
  });
}
