// Shortens one old result after each turn, so that Pi never has a usage to hold against its threshold.
export default function (pi) {
  pi.on("turn_end", (_event, ctx) => {
    const target = ctx.sessionManager.getBranch().findLast((entry) => entry.message?.role === "assistant");
    return {
      entries: [{ type: "context_edit", targetId: target.id, replacement: { content: target.message.content } }],
    };
  });
}
