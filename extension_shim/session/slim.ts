// A session entry for the sidecar: in Pi's own shape, without the bulk that it never looks at.
import { type AssistantMessage, isContextOverflow } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, isOurEntry, textOf, textParts, usageOf } from "../messages.ts";
import { CHECKPOINT, READ } from "../names.ts";

type Json = Record<string, unknown>;

export function slimEntry(entry: SessionEntry, withResult: boolean): Json | undefined {
  const { id, timestamp } = entry;
  const head = { type: entry.type, id, timestamp };
  if (isOurEntry(entry)) {
    // The data of these two is sent in fields of its own.
    const isSentApart = entry.type === "custom" && [READ, CHECKPOINT].includes(entry.customType);
    return isSentApart ? { ...head, customType: entry.customType } : { ...entry };
  }
  switch (entry.type) {
    case "message":
      return { ...head, message: slimMessage(entry.message, withResult) };
    case "custom_message":
      return { ...head, content: textParts(entry.content).join("\n") };
    case "compaction":
      return { ...head, tokensBefore: entry.tokensBefore, fromHook: entry.fromHook };
    case "model_change":
      return { ...head, provider: entry.provider, modelId: entry.modelId };
    case "context_edit":
      return head;
    default:
      return undefined;
  }
}

function slimMessage(message: AgentMessage, withResult: boolean): Json {
  const { role, timestamp } = message;
  if (role === "user" || role === "custom") return { role, timestamp, content: textOf(message).join("\n") };
  if (role === "assistant") return slimAnswer(message);
  if (role === "bashExecution") {
    const { command, output, excludeFromContext } = message;
    return { role, timestamp, command, output, excludeFromContext };
  }
  if (role !== "toolResult") return { role };
  const { toolCallId, toolName, isError, nestedCalls } = message;
  const calls = nestedCalls?.calls.map(({ name, status, arguments: given }) => ({
    name,
    status,
    arguments: flat(given),
  }));
  const content = withResult ? textOf(message).join("\n") : undefined;
  return { role, timestamp, toolCallId, toolName, isError, content, nestedCalls: calls && { calls } };
}

function slimAnswer(answer: AssistantMessage): Json {
  const { role, stopReason, timestamp, errorMessage } = answer;
  const calls = answer.content.filter((part) => part.type === "toolCall");
  const usage = usageOf(answer);
  return {
    role,
    content: calls.map(({ type, id, arguments: given }) => ({ type, id, arguments: flat(given) })),
    stopReason,
    timestamp,
    model: `${answer.provider}/${answer.model}`,
    inputTokens: usage?.input,
    outputTokens: usage?.output,
    ...(stopReason === "error" ? { errorMessage, isOverflow: isContextOverflow(answer) } : {}),
  };
}

/** Arguments can be nested deeper than the sidecar's parser goes. */
function flat(given: object | undefined): Json {
  const scalar = (value: unknown) => (typeof value === "object" ? JSON.stringify(value) : value);
  return Object.fromEntries(Object.entries(given ?? {}).map(([key, value]) => [key, scalar(value)]));
}
