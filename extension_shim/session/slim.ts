// A session entry for the sidecar: in Pi's own shape, without the bulk that it never looks at.
import { type AssistantMessage, isContextOverflow } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, isOurEntry, otherBytes, textOf, textParts } from "../messages.ts";
import { CHECKPOINT, READ } from "../names.ts";

const MAX_ARGUMENT_LENGTH = 4_096;

type Json = Record<string, unknown>;

/** `bytes` is what a message adds to a request. */
export function slimEntry(entry: SessionEntry): (Json & { bytes?: number }) | undefined {
  const { id, timestamp } = entry;
  const head = { type: entry.type, id, timestamp };
  if (isOurEntry(entry)) {
    // These two are sent in fields of their own.
    return entry.type === "custom" && [READ, CHECKPOINT].includes(entry.customType) ? undefined : { ...entry };
  }
  switch (entry.type) {
    case "message": {
      const bytes = Buffer.byteLength(textOf(entry.message).join("\n")) + otherBytes(entry.message);
      return { ...head, bytes, message: slimMessage(entry.message) };
    }
    case "custom_message": {
      const content = textParts(entry.content).join("\n");
      return { ...head, bytes: Buffer.byteLength(content), content };
    }
    case "compaction":
      return { ...head, tokensBefore: entry.tokensBefore };
    case "model_change":
      return { ...head, provider: entry.provider, modelId: entry.modelId };
    case "context_edit":
    case "branch_summary":
      return head;
    default:
      return undefined;
  }
}

function slimMessage(message: AgentMessage): Json {
  const { role } = message;
  if (role === "user" || role === "custom") return { role, content: textOf(message).join("\n") };
  if (role === "assistant") return slimAnswer(message);
  if (role === "bashExecution") {
    return { role, command: message.command, output: message.output, excludeFromContext: message.excludeFromContext };
  }
  if (role !== "toolResult") return { role };
  // Without its text. The sidecar asks for the texts that it wants.
  const { toolCallId, toolName, isError, nestedCalls } = message;
  const calls = nestedCalls?.calls.map(({ name, status, arguments: given }) => ({
    name,
    status,
    arguments: flat(given),
  }));
  return { role, toolCallId, toolName, isError, nestedCalls: calls && { calls } };
}

function slimAnswer(answer: AssistantMessage): Json {
  const { role, stopReason, timestamp, errorMessage, usage } = answer;
  const calls = answer.content.filter((part) => part.type === "toolCall");
  return {
    role,
    content: calls.map(({ type, id, arguments: given }) => ({ type, id, arguments: flat(given) })),
    stopReason,
    timestamp,
    model: `${answer.provider}/${answer.model}`,
    inputTokens: usage?.input + usage?.cacheRead + usage?.cacheWrite || 0,
    ...(stopReason === "error" ? { errorMessage, isOverflow: isContextOverflow(answer) } : {}),
  };
}

/** Arguments can hold whole files, nested to any depth. */
function flat(given: object | undefined): Json {
  const short = (value: unknown): unknown => {
    const scalar = typeof value === "object" ? JSON.stringify(value) : value;
    return typeof scalar === "string" ? scalar.slice(0, MAX_ARGUMENT_LENGTH) : scalar;
  };
  return Object.fromEntries(Object.entries(given ?? {}).map(([key, value]) => [key, short(value)]));
}
