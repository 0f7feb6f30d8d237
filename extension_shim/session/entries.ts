// Session entries for the sidecar: in Pi's own shape, without the bulk that it never looks at.
import { buildSessionContext, type ExtensionContext, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { type AgentMessage, textParts } from "../messages.ts";
import { PREFIX, SESSION_WIDE } from "../names.ts";
import type { Call, Subscribe } from "../protocol.ts";
import { RequestSizes } from "./request-sizes.ts";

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
  readonly sizes = new RequestSizes();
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
      const all = this.sessions.getEntries();
      const branch = this.sessions.getBranch();
      const overrides = all.filter((entry) => entry.type === "custom" && SESSION_WIDE.includes(entry.customType));
      this.sizes.note(all);
      return { entries: this.history(branch), overrides: overrides.flatMap((entry) => this.slim(entry)) };
    }
    const added: SessionEntry[] = [];
    for (let id = this.lastSent; id !== lastSent; ) {
      const entry = id === null ? undefined : this.sessions.getEntry(id);
      if (!entry) return undefined;
      added.push(entry);
      id = entry.parentId;
    }
    this.sizes.note(added.reverse());
    return { entries: added.flatMap((entry) => this.slim(entry)), overrides: null };
  }

  private history(branch: SessionEntry[]): Json[] {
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
      // An answer without a call ends a run.
      return wantedCalls.size > 0 || message.stopReason !== "toolUse";
    };
    return branch.flatMap((entry, index) => {
      const isOld = index < firstRecent && entry.type === "message";
      return isOld && !attempt("read an entry", () => wanted(entry.message)) ? [] : this.slim(entry);
    });
  }

  /** An entry of a shape that Pi itself would not write is passed over. */
  private slim(entry: SessionEntry): Json[] {
    return attempt("read an entry", () => this.slimEntry(entry)) ?? [];
  }

  private slimEntry(entry: SessionEntry): Json[] {
    const { type, id, timestamp } = entry;
    if (type === "compaction") return [{ type, id, timestamp, tokensBefore: entry.tokensBefore }];
    if (type === "message") {
      const message = this.slimMessage(entry.message);
      return message ? [{ type, id, timestamp, message }] : [];
    }
    if (type !== "custom" && type !== "custom_message") return [];
    const { customType } = entry;
    if (String(customType).startsWith(PREFIX)) {
      return [{ type, id, timestamp, customType, data: type === "custom" ? entry.data : entry.details }];
    }
    return type === "custom_message" ? [{ type, id, timestamp, content: textParts(entry.content).join("\n") }] : [];
  }

  private slimMessage(message: AgentMessage): Json | undefined {
    const { role } = message;
    if (role === "user" || role === "custom") return { role, content: textParts(message.content).join("\n") };
    if (role === "bashExecution") {
      return { role, command: message.command, output: message.output, excludeFromContext: message.excludeFromContext };
    }
    if (role === "assistant" && Array.isArray(message.content)) {
      const calls = message.content.filter((part) => part.type === "toolCall");
      const content = calls.map(({ type, id, arguments: given }) => ({ type, id, arguments: flat(given) }));
      return { role, content, stopReason: message.stopReason };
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

/** Arguments can hold whole files, nested to any depth. */
function flat(given: object | undefined): Json {
  const short = (value: unknown): unknown => {
    const scalar = typeof value === "object" ? JSON.stringify(value) : value;
    return typeof scalar === "string" ? scalar.slice(0, MAX_ARGUMENT_LENGTH) : scalar;
  };
  return Object.fromEntries(Object.entries(given ?? {}).map(([key, value]) => [key, short(value)]));
}
