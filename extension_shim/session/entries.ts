// Session entries for the sidecar: in Pi's own shape, without the bulk that it never looks at.
import { buildSessionContext, type ExtensionContext, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { type AgentMessage, textParts } from "../messages.ts";
import { PREFIX, SESSION_WIDE } from "../names.ts";
import type { Call, Subscribe } from "../protocol.ts";
import { History, type Json, MAX_ARGUMENT_LENGTH } from "./history.ts";
import { RequestSizes } from "./request-sizes.ts";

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
  /** Until it has been sent. */
  private opening: { history: History; overrides: Json[] } | undefined;
  private lastSent: string | null;

  constructor(sessions: Sessions, nestedOutputs: Map<string, string>) {
    this.sessions = sessions;
    this.nestedOutputs = nestedOutputs;
    this.lastSent = sessions.getLeafId();
    const all = sessions.getEntries();
    const overrides = all.filter((entry) => entry.type === "custom" && SESSION_WIDE.includes(entry.customType));
    this.sizes.note(all);
    this.opening = {
      history: new History(sessions.getBranch(), (entry) => this.slim(entry)),
      overrides: overrides.flatMap((entry) => this.slim(entry)),
    };
  }

  /** The entries since the last call; nothing if the branch no longer extends them. */
  next(subscription: Subscribe): Pick<Call, "entries" | "overrides"> | undefined {
    const { lastSent, opening } = this;
    this.lastSent = this.sessions.getLeafId();
    this.opening = undefined;
    if (opening) {
      // The session may have gone on since it was read.
      if (this.lastSent !== lastSent) return undefined;
      return { entries: opening.history.wantedBy(subscription), overrides: opening.overrides };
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
