// Rebuilds the provider's payload, with only the first part of each message.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("before_provider_request", ({ payload }) => {
    const { messages, ...rest } = payload as { messages: { content: unknown }[] };
    const first = (content: unknown) => (Array.isArray(content) ? content.slice(0, 1) : content);
    return { ...rest, messages: messages.map((message) => ({ ...message, content: first(message.content) })) };
  });
}
