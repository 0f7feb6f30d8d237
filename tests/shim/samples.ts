// Messages in Pi's shape, with only the fields that the shim reads.
export function user(text: string, timestamp = 1) {
  return { role: "user", content: text, timestamp };
}

export function answer(timestamp: number, more = {}) {
  return { role: "assistant", content: [{ type: "text", text: "Done." }], stopReason: "stop", timestamp, ...more };
}

export function result(text: string) {
  return { role: "toolResult", toolCallId: "call", toolName: "read", content: [{ type: "text", text }], timestamp: 1 };
}

export function summary() {
  return { role: "compactionSummary", summary: "So far.", tokensBefore: 9, timestamp: 1 };
}
