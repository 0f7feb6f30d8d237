// Takes our messages out of a request, and puts their text inside messages that Pi sends anyway.
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, isOurs, textOf } from "../messages.ts";
import type { Restore, Rider } from "../protocol.ts";

export function mend(request: AgentMessage[], riders: Rider[]): AgentMessage[] {
  const joining = Map.groupBy(riders, (rider) => rider.into);
  const textsOf = (some: Rider[]) => some.flatMap((rider) => partsOf(request, rider));
  const mended = request.flatMap((message, index): AgentMessage[] => {
    if (isOurs(message)) return [];
    const own = joining.get(index);
    const [sent] = own ? convertToLlm([message]) : [];
    if (!own || sent?.role !== "user") return [message];
    const content = typeof sent.content === "string" ? [asPart(sent.content)] : sent.content;
    const front = textsOf(own.filter((rider) => !rider.atEnd));
    const end = textsOf(own.filter((rider) => rider.atEnd));
    return [{ ...sent, content: [...front, ...content, ...end] }];
  });
  // Only a pruner leaves a request with no message of the user's at all.
  const homeless = textsOf(joining.get(null) ?? []);
  if (homeless.length === 0) return mended;
  const start = mended[0]?.role === "system" ? 1 : 0;
  return mended.toSpliced(start, 0, { role: "user", content: homeless, timestamp: 0 });
}

/** The little that must hold while the sidecar is down: no turn of our own, and no text twice. */
export function ridersWithoutSidecar(request: AgentMessage[], window: number): Rider[] {
  const summary = request.findLastIndex((message) => message.role === "compactionSummary");
  const into = summary >= 0 ? summary : request.findIndex((message) => message.role === "user");
  const since = request[summary]?.timestamp ?? 0;
  const seen = new Set<string>();
  return request.flatMap((message, source) => {
    if (!isOurs(message) || into < 0 || message.timestamp < since) return [];
    const plannedFor = (message.details as Partial<Restore> | undefined)?.window ?? 0;
    if (window > 0 && plannedFor > window) return [];
    const parts = textOf(message).filter((part) => !seen.has(part) && seen.add(part));
    return [{ into, atEnd: summary >= 0, source, parts }];
  });
}

function partsOf(request: AgentMessage[], { source, parts }: Rider) {
  const message = source === null ? undefined : request[source];
  const stored = message ? textOf(message) : [];
  return parts.map((part) => asPart(typeof part === "string" ? part : (stored[part] ?? "")));
}

function asPart(text: string) {
  return { type: "text" as const, text };
}
