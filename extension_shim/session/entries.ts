// Session entries for the sidecar: in Pi's own shape, without the bulk that it never looks at.
import { buildSessionContext, type ExtensionContext, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, textParts } from "../messages.ts";
import { OVERRIDE, PREFIX } from "../names.ts";
import type { Call, Subscribe } from "../protocol.ts";

const MAX_ARGUMENT_LENGTH = 4_096;

type Json = Record<string, unknown>;
type Sessions = ExtensionContext["sessionManager"];

/** What Pi would send now. It walks back no further than the last compaction has kept. */
export function storedContext(sessions: Sessions): AgentMessage[] {
  const tail: SessionEntry[] = [];
  let firstKept: string | undefined;
  for (let entry = sessions.getLeafEntry(); entry; entry = sessions.getEntry(entry.parentId ?? "")) {
    tail.push(entry);
    if (entry.type === "compaction") firstKept ??= entry.firstKeptEntryId;
    if (entry.id === firstKept) break;
  }
  return buildSessionContext(tail.reverse()).messages;
}

/** Follows one branch. When Pi moves to another, a new feed takes over. */
export class EntryFeed {
  private readonly sessions: Sessions;
  private readonly nestedOutputs: Map<string, string>;
  private readonly subscription: Subscribe;
  private lastSent: string | null | undefined;

  constructor(sessions: Sessions, nestedOutputs: Map<string, string>, subscription: Subscribe) {
    this.sessions = sessions;
    this.nestedOutputs = nestedOutputs;
    this.subscription = subscription;
  }

  /** The entries since the last call; nothing if the branch no longer extends them. */
  next(): Pick<Call, "entries" | "overrides"> | undefined {
    const { lastSent } = this;
    this.lastSent = this.sessions.getLeafId();
    if (lastSent === undefined) {
      const overrides = this.sessions.getEntries().filter((e) => e.type === "custom" && e.customType === OVERRIDE);
      return { entries: this.history(), overrides: overrides.flatMap((entry) => this.slim(entry)) };
    }
    const added: SessionEntry[] = [];
    for (let id = this.lastSent; id !== lastSent; ) {
      const entry = id === null ? undefined : this.sessions.getEntry(id);
      if (!entry) return undefined;
      added.push(entry);
      id = entry.parentId;
    }
    return { entries: added.reverse().flatMap((entry) => this.slim(entry)), overrides: null };
  }

  private history(): Json[] {
    const branch = this.sessions.getBranch();
    const firstRecent = branch.length - this.subscription.recent;
    const pattern = new RegExp(this.subscription.pattern, "i");
    const matches = (value: unknown): boolean =>
      typeof value === "string"
        ? pattern.test(value.slice(0, MAX_ARGUMENT_LENGTH))
        : typeof value === "object" && value !== null && Object.values(value).some(matches);
    const wantedCalls = new Set<string>();
    const wanted = (message: AgentMessage): boolean => {
      if (message.role === "toolResult") return wantedCalls.has(message.toolCallId) || matches(message.nestedCalls);
      if (message.role === "bashExecution") return matches(message.command);
      if (message.role !== "assistant" || !Array.isArray(message.content)) return true;
      wantedCalls.clear();
      for (const part of message.content) {
        if (part.type === "toolCall" && (matches(part.name) || matches(part.arguments))) wantedCalls.add(part.id);
      }
      return wantedCalls.size > 0;
    };
    return branch
      .filter((entry, index) => index >= firstRecent || entry.type !== "message" || wanted(entry.message))
      .flatMap((entry) => this.slim(entry));
  }

  private slim(entry: SessionEntry): Json[] {
    const { type, id } = entry;
    if (type === "compaction") return [{ type, id, timestamp: entry.timestamp }];
    if (type === "message") {
      const message = this.slimMessage(entry.message);
      return message ? [{ type, id, message }] : [];
    }
    if (type !== "custom" && type !== "custom_message") return [];
    const { customType } = entry;
    if (String(customType).startsWith(PREFIX)) {
      return [{ type, id, customType, data: type === "custom" ? entry.data : entry.details }];
    }
    const content = type === "custom_message" && ifSkillTagged(entry.content);
    return content ? [{ type, id, content }] : [];
  }

  private slimMessage(message: AgentMessage): Json | undefined {
    const { role } = message;
    if (role === "user" || role === "custom") {
      const content = ifSkillTagged(message.content);
      return content ? { role, content } : undefined;
    }
    if (role === "bashExecution") {
      return { role, command: message.command, output: message.output, excludeFromContext: message.excludeFromContext };
    }
    if (role === "assistant" && Array.isArray(message.content)) {
      const calls = message.content.filter((part) => part.type === "toolCall");
      return { role, content: calls.map(({ type, id, arguments: given }) => ({ type, id, arguments: flat(given) })) };
    }
    if (role !== "toolResult") return undefined;
    const calls = message.nestedCalls?.calls.map(({ id, name, status, arguments: given }) => {
      const output = this.nestedOutputs.get(id);
      this.nestedOutputs.delete(id);
      return { name, status, arguments: flat(given), output };
    });
    const { toolCallId, toolName, isError } = message;
    const content = textParts(message.content).join("\n");
    return { role, toolCallId, toolName, isError, content, nestedCalls: calls && { calls } };
  }
}

function ifSkillTagged(content: unknown): string | undefined {
  const parts = textParts(content);
  return parts.some((part) => part.includes("<skill")) ? parts.join("\n") : undefined;
}

/** Arguments can hold whole files, nested to any depth. */
function flat(given: object | undefined): Json {
  const short = (value: unknown): unknown => {
    const scalar = typeof value === "object" ? JSON.stringify(value) : value;
    return typeof scalar === "string" ? scalar.slice(0, MAX_ARGUMENT_LENGTH) : scalar;
  };
  return Object.fromEntries(Object.entries(given ?? {}).map(([key, value]) => [key, short(value)]));
}
