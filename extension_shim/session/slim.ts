// A session entry for the sidecar: in Pi's own shape, without the bulk that it never looks at.
import { type AssistantMessage, isContextOverflow, type ToolResultMessage } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import {
  type AgentMessage,
  callsIn,
  flatArguments,
  imagesIn,
  isOurEntry,
  sourceOf,
  textOf,
  textParts,
  usageOf,
} from "../messages.ts";
import type { SessionManager } from "./branch.ts";

type Json = Record<string, unknown>;

/** Returns what the sidecar needs of an entry. A judged one goes without arguments and without its result. */
export function slimEntry(entry: SessionEntry, isJudged: boolean, manager: SessionManager): Json | undefined {
  // A finding is sent ahead, in a field of its own.
  if (isOurEntry(entry)) return sourceOf(entry) ? undefined : { ...entry };
  const head = { type: entry.type, id: entry.id, timestamp: entry.timestamp, isJudged };
  switch (entry.type) {
    case "message":
      return { ...head, message: slimMessage(entry.message, isJudged) };
    case "custom_message":
      return { ...head, content: textParts(entry.content).join("\n") };
    case "compaction": {
      const keptSince = manager.getEntry(entry.firstKeptEntryId)?.timestamp;
      return { ...head, tokensBefore: entry.tokensBefore, fromHook: entry.fromHook, keptSince };
    }
    case "model_change":
      return { ...head, provider: entry.provider, modelId: entry.modelId };
    case "context_edit":
      return head;
    default:
      return undefined;
  }
}

function slimMessage(message: AgentMessage, isJudged: boolean): Json {
  const head = { role: message.role, timestamp: message.timestamp };
  switch (message.role) {
    case "user":
    case "custom":
      return { ...head, content: textOf(message).join("\n") };
    case "assistant":
      return { ...head, ...slimAnswer(message, isJudged) };
    case "toolResult":
      return { ...head, toolCallId: message.toolCallId, ...sizeOf(message), ...(isJudged ? {} : slimResult(message)) };
    case "bashExecution": {
      const { command, output, excludeFromContext } = message;
      return { ...head, command, output, excludeFromContext };
    }
    default:
      return head;
  }
}

function slimAnswer(answer: AssistantMessage, isJudged: boolean): Json {
  const calls = callsIn(answer).map(({ type, id, name, arguments: given }) => ({
    type,
    id,
    name,
    arguments: isJudged ? {} : flatArguments(given),
  }));
  const { stopReason, errorMessage } = answer;
  const usage = usageOf(answer);
  return {
    content: calls,
    stopReason,
    model: `${answer.provider}/${answer.model}`,
    responseModel: answer.responseModel,
    inputTokens: usage?.input,
    outputTokens: usage?.output,
    ...(stopReason === "error" ? { errorMessage, isOverflow: isContextOverflow(answer) } : {}),
  };
}

function sizeOf(result: ToolResultMessage): Json {
  const textBytes = textOf(result).reduce((sum, part) => sum + Buffer.byteLength(part), 0);
  return { textBytes, images: imagesIn(result) };
}

function slimResult(result: ToolResultMessage): Json {
  const calls = result.nestedCalls?.calls.map(({ name, status, arguments: given }) => ({
    name,
    status,
    arguments: flatArguments(given),
  }));
  const { toolName, isError } = result;
  return { toolName, isError, content: textOf(result).join("\n"), nestedCalls: calls && { calls } };
}
