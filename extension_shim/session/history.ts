// The branch as it is when a session opens, of whose old tool calls the sidecar wants only a few.
// Reading it needs no sidecar, so a long session is read while Python starts.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import type { Subscribe } from "../protocol.ts";

export const MAX_ARGUMENT_LENGTH = 4_096;

export type Json = Record<string, unknown>;
type Slim = (entry: SessionEntry) => Json[];

/** A tool call, as one entry or several: they are sent if any of these texts is of interest. */
interface ToolCall {
  texts: string[];
  positions: number[];
}

export class History {
  private readonly branch: SessionEntry[];
  private readonly slim: Slim;
  private readonly calls: ToolCall[] = [];
  private readonly callsById = new Map<string, ToolCall>();
  /** By position: the entries that are to be sent. */
  private readonly chosen: (Json[] | undefined)[];

  constructor(branch: SessionEntry[], slim: Slim) {
    this.branch = branch;
    this.slim = slim;
    this.chosen = branch.map((entry, position) =>
      attempt("read an entry", () => this.isAlwaysSent(entry, position)) ? slim(entry) : undefined,
    );
  }

  wantedBy({ pattern, recent }: Subscribe): Json[] {
    const interest = new RegExp(pattern, "i");
    for (const { texts, positions } of this.calls) {
      if (texts.some((text) => interest.test(text))) for (const position of positions) this.choose(position);
    }
    const { length } = this.branch;
    for (let position = Math.max(0, length - recent); position < length; position++) this.choose(position);
    return this.chosen.flatMap((entries) => entries ?? []);
  }

  private choose(position: number): void {
    const entry = this.branch[position];
    if (entry) this.chosen[position] ??= this.slim(entry);
  }

  /** Notes the entry's tool calls on the way. */
  private isAlwaysSent(entry: SessionEntry, position: number): boolean {
    if (entry.type !== "message") return true;
    const { message } = entry;
    if (message.role === "toolResult") {
      this.callsById.get(message.toolCallId)?.positions.push(position);
      if (message.nestedCalls) this.noteCall(message.nestedCalls, position);
      return false;
    }
    if (message.role === "bashExecution") {
      this.noteCall(message.command, position);
      return false;
    }
    if (message.role !== "assistant" || !Array.isArray(message.content)) return true;
    this.callsById.clear();
    for (const part of message.content) {
      if (part.type === "toolCall") this.callsById.set(part.id, this.noteCall([part.name, part.arguments], position));
    }
    // An answer without a call ends a run.
    return message.stopReason !== "toolUse";
  }

  private noteCall(content: unknown, position: number): ToolCall {
    const call: ToolCall = { texts: [], positions: [position] };
    collectTexts(content, call.texts);
    this.calls.push(call);
    return call;
  }
}

function collectTexts(value: unknown, texts: string[]): void {
  if (typeof value === "string") texts.push(value.slice(0, MAX_ARGUMENT_LENGTH));
  else if (typeof value === "object" && value !== null) {
    for (const inner of Object.values(value)) collectTexts(inner, texts);
  }
}
