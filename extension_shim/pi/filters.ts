// Which other extensions can change what the model reads (SPEC.md, "What may be sent").
// Any does, unless it is known to be harmless, since the other mistake would leak what it hides.
import { basename, dirname, join, parse, sep } from "node:path";
import { type AgentSession, CONFIG_DIR_NAME, type Extension, getAgentDir } from "@earendil-works/pi-coding-agent";
import { digestOf } from "../digest.ts";
import { RESTORE } from "../names.ts";
import type { Filter } from "../protocol.ts";
import { agentSessions } from "./patches.ts";

/** Nothing that a handler of these returns can change a prompt, a message, a call or a result. */
const HARMLESS_EVENTS = new Set([
  "project_trust",
  "resources_discover",
  "session_start",
  "session_info_changed",
  "session_before_switch",
  "session_before_fork",
  "session_compact",
  "session_compact_failed",
  "session_shutdown",
  "session_tree",
  "mcp_servers_change",
  "cache_warming_decision",
  "before_provider_headers",
  "after_provider_response",
  "provider_stream_event",
  "agent_start",
  "agent_end",
  "agent_settled",
  "ui_prompt_start",
  "ui_prompt_end",
  "turn_start",
  "message_start",
  "message_update",
  "tool_execution_start",
  "tool_execution_update",
  "tool_execution_end",
  "model_select",
  "thinking_level_select",
]);
const PIS_TOOLS = ["read", "bash", "powershell", "edit", "write", "grep", "find", "ls", "codemode"];
/** Many extensions have files and folders of these names. */
const COMMON_NAMES = new Set(["index", "main", "extension", "src", "dist", "lib", "build"]);

const UNKNOWN: Filter = { id: "unknown", name: "an extension that we cannot see", seesPayload: true };
const EMBEDDER: Filter = { id: "embedder", name: "the program that runs Pi", seesPayload: false };

/** AgentSession's private fields, for the tools that an embedding program has given it. */
interface Internals {
  _customTools?: { name: string }[];
  _baseToolsOverride?: object;
}

/** One session's filters, and since when it has had them all. */
export class FilterWatch {
  private known: Set<string> | undefined;
  private since = Date.now();

  /** Returns the filters as they are now. An extension can add a handler or a tool at any time. */
  look(sessionManager: object): { filters: Filter[]; filtersSince: number } {
    const filters = filtersOf(sessionManager);
    const { known } = this;
    if (known && filters.some(({ id }) => !known.has(id))) this.since = Date.now();
    this.known = new Set(filters.map(({ id }) => id));
    return { filters, filtersSince: this.since };
  }
}

export function filtersOf(sessionManager: object): Filter[] {
  const session = agentSessions().get(sessionManager);
  const { extensions } = (session?.extensionRunner ?? {}) as { extensions?: Extension[] };
  if (!session || !Array.isArray(extensions)) return [UNKNOWN];
  if (!extensions.every(hasKnownShape) || !session.getActiveToolNames) return [UNKNOWN];
  const active = session.getActiveToolNames();
  const filters = extensions.filter((extension) => canFilter(extension, active)).map(describe);
  return hasReplacedTools(session, active) ? [...filters, EMBEDDER] : filters;
}

function hasKnownShape({ handlers, tools }: Extension): boolean {
  return handlers instanceof Map && tools instanceof Map;
}

function canFilter(extension: Extension, activeTools: string[]): boolean {
  // We may be loaded twice, and from any path.
  if (extension.messageRenderers?.has(RESTORE)) return false;
  if (extension.sourceInfo?.source === "builtin") return false;
  if (PIS_TOOLS.some((name) => extension.tools.has(name))) return true;
  // With `read` switched off, a tool of its own may be how the model reads files.
  if (!activeTools.includes("read") && activeTools.some((name) => extension.tools.has(name))) return true;
  return eventsOf(extension).some((event) => !HARMLESS_EVENTS.has(event));
}

function eventsOf({ handlers }: Extension): string[] {
  return [...handlers.keys()].filter((event) => handlers.get(event)?.length);
}

function hasReplacedTools(session: AgentSession, activeTools: string[]): boolean {
  const { _customTools: added, _baseToolsOverride: replaced } = session as unknown as Internals;
  if (replaced || !Array.isArray(added)) return true;
  if (!activeTools.includes("read") && added.length > 0) return true;
  return added.some(({ name }) => PIS_TOOLS.includes(name));
}

function describe(extension: Extension): Filter {
  return {
    id: digestOf(extension.resolvedPath),
    name: nameOf(extension),
    seesPayload: eventsOf(extension).includes("before_provider_request"),
  };
}

/** Names an extension as the user knows it: by its package, or else by its file. Trust goes by this name. */
function nameOf({ resolvedPath, sourceInfo }: Extension): string {
  // `.pi/extensions/index.ts` is a different extension in each project.
  if (isInAProjectsConfigFolder(resolvedPath)) return resolvedPath;
  if (sourceInfo?.origin === "package" && sourceInfo.baseDir) {
    const [scope, name] = [basename(dirname(sourceInfo.baseDir)), basename(sourceInfo.baseDir)];
    return scope.startsWith("@") ? `${scope}/${name}` : name;
  }
  const { dir, name } = parse(resolvedPath);
  return [...dir.split(sep), name].findLast((part) => !COMMON_NAMES.has(part)) ?? name;
}

function isInAProjectsConfigFolder(path: string): boolean {
  const isGlobal = path.startsWith(join(getAgentDir(), sep));
  return !isGlobal && path.split(sep).includes(CONFIG_DIR_NAME);
}
