// Rebuilds the provider's payload, with only the parts that Pi itself has stored.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("before_provider_request", ({ payload }) => {
    const { messages, ...rest } = payload as { messages: { content: unknown }[] };
    const isPis = (part: { text?: string }) => !part.text?.startsWith("(Added by");
    const own = (content: unknown) => (Array.isArray(content) ? content.filter(isPis) : content);
    return { ...rest, messages: messages.map((message) => ({ ...message, content: own(message.content) })) };
  });
}
