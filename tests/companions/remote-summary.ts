// Leaves the summary with the provider. A ticket stands for it, and is redeemed only if untouched.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const TICKET = "ticket 7";

export default function (pi: ExtensionAPI) {
  pi.on("session_before_compact", ({ preparation }) => {
    const { firstKeptEntryId, tokensBefore } = preparation;
    return { compaction: { summary: "Remote.", firstKeptEntryId, tokensBefore } };
  });
  pi.on("context", ({ messages }) => ({
    messages: messages.map((message) =>
      message.role === "compactionSummary" ? { role: "user", content: TICKET, timestamp: Date.now() } : message,
    ),
  }));
  pi.on("before_provider_request", ({ payload }) => {
    const redeemed = JSON.stringify(payload).replace(`"content":"${TICKET}"`, '"content":"Summary number remote."');
    return JSON.parse(redeemed);
  });
}
