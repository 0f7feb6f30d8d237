// From the prompt "Prune." on, leaves everything before it out of each request. "Unprune." ends that.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("context", ({ messages }) => {
    const at = (text: string) => messages.findLastIndex((m) => JSON.stringify(m).includes(`"${text}"`));
    if (at("Prune.") <= at("Unprune.")) return undefined;
    return {
      messages: [{ role: "user", content: "Summary number pruned.", timestamp: 1 }, ...messages.slice(at("Prune."))],
    };
  });
}
