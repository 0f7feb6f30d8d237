// Session entries for the sidecar: in Pi's own shape, without the bulk that it never looks at.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { type AgentMessage, messageOf, textParts } from "../messages.ts";
import { PREFIX, SESSION_WIDE } from "../names.ts";
import type { Call, RegisteredSkill } from "../protocol.ts";
import type { Sessions } from "./branch.ts";
import { MAX_ARGUMENT_LENGTH, wantedHistory } from "./history.ts";
import { RequestSizes } from "./request-sizes.ts";

type Json = Record<string, unknown>;

/** Follows one branch. When Pi moves to another, a new feed takes over. */
export class EntryFeed {
  readonly sizes: RequestSizes;
  private readonly sessions: Sessions;
  private readonly nestedOutputs: Map<string, string>;
  /** The history, until it has been sent. */
  private opening: { entries: Json[]; overrides: Json[] } | undefined;
  private lastRead: string | null;

  constructor(sessions: Sessions, nestedOutputs: Map<string, string>, skills: RegisteredSkill[]) {
    this.sessions = sessions;
    this.nestedOutputs = nestedOutputs;
    this.lastRead = sessions.getLeafId();
    const all = sessions.getEntries();
    this.sizes = new RequestSizes(sessions);
    this.sizes.note(all);
    this.opening = {
      entries: this.slim(wantedHistory(sessions.getBranch(), skills)),
      overrides: this.slim(all.filter(isSessionWide)),
    };
  }

  /** Whether the model's last word is all that has not been sent. */
  get lacksOnlyTheAnswer(): boolean {
    const last = this.sessions.getLeafEntry();
    if (last?.parentId !== this.lastRead) return false;
    const message = messageOf(last);
    return message?.role === "assistant" && message.stopReason === "stop";
  }

  /** The entries since the last call; nothing if the branch no longer extends them. */
  next(): Pick<Call, "entries" | "overrides"> | undefined {
    const added = this.readOn();
    if (!added) return undefined;
    const { opening } = this;
    this.opening = undefined;
    if (!opening) return { entries: this.slim(added), overrides: null };
    // The session may have gone on while the sidecar started.
    return {
      entries: opening.entries.concat(this.slim(added)),
      overrides: opening.overrides.concat(this.slim(added.filter(isSessionWide))),
    };
  }

  private readOn(): SessionEntry[] | undefined {
    const added: SessionEntry[] = [];
    for (let id = this.sessions.getLeafId(); id !== this.lastRead; ) {
      const entry = id === null ? undefined : this.sessions.getEntry(id);
      if (!entry) return undefined;
      added.push(entry);
      id = entry.parentId;
    }
    this.lastRead = this.sessions.getLeafId();
    this.sizes.note(added.reverse());
    return added;
  }

  /** An entry of a shape that Pi itself would not write is passed over. */
  private slim(entries: SessionEntry[]): Json[] {
    return entries.flatMap((entry) => attempt("read an entry", () => this.slimEntry(entry)) ?? []);
  }

  private slimEntry(entry: SessionEntry): Json[] {
    const { type, id, timestamp } = entry;
    if (type === "compaction") return [{ type, id, timestamp, tokensBefore: entry.tokensBefore }];
    if (type === "model_change") return [{ type, id }];
    if (type === "message") {
      const message = this.slimMessage(entry.message);
      return message ? [{ type, id, timestamp, message }] : [];
    }
    if (type !== "custom" && type !== "custom_message") return [];
    const { customType } = entry;
    if (String(customType).startsWith(PREFIX)) {
      return [{ ...entry }];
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
      return { role, content, stopReason: message.stopReason, timestamp: message.timestamp };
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

function isSessionWide(entry: SessionEntry): boolean {
  return entry.type === "custom" && SESSION_WIDE.includes(entry.customType);
}

/** Arguments can hold whole files, nested to any depth. */
function flat(given: object | undefined): Json {
  const short = (value: unknown): unknown => {
    const scalar = typeof value === "object" ? JSON.stringify(value) : value;
    return typeof scalar === "string" ? scalar.slice(0, MAX_ARGUMENT_LENGTH) : scalar;
  };
  return Object.fromEntries(Object.entries(given ?? {}).map(([key, value]) => [key, short(value)]));
}
