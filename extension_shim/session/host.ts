// The facts that only Pi knows.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import {
  CONFIG_DIR_NAME,
  type ExtensionAPI,
  type ExtensionContext,
  hasTrustRequiringProjectResources,
  ProjectTrustStore,
  parseArgs,
  VERSION,
} from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { messageOf } from "../messages.ts";
import { routedModels } from "../pi/patches.ts";
import { loadedCompaction, settingsSource } from "../pi/settings-source.ts";
import type { Call, Host } from "../protocol.ts";
import { newest } from "./branch.ts";

/** Pi trusts a project without resources unasked. That must not extend to settings that appear later. */
export function wasAskedAboutTrust(ctx: ExtensionContext): boolean {
  return hasTrustRequiringProjectResources(ctx.cwd) || parseArgs(process.argv.slice(2)).projectTrustOverride === true;
}

export function hostFacts(pi: ExtensionAPI, ctx: ExtensionContext, askedAboutTrust: boolean): Host {
  const commands = pi.getCommands();
  const active = new Set(pi.getActiveTools());
  const tools = pi.getAllTools().filter((tool) => active.has(tool.name));
  const projectDir = join(ctx.cwd, CONFIG_DIR_NAME);
  const source = settingsSource(pi, ctx.sessionManager);
  const isApproved = askedAboutTrust || (existsSync(projectDir) && hasSavedTrust(source.agentDir, ctx.cwd));
  const trusted = ctx.isProjectTrusted() && isApproved;
  return {
    version: VERSION,
    mode: ctx.mode,
    cwd: ctx.cwd,
    home: homedir(),
    ...source,
    sessionFile: ctx.sessionManager.getSessionFile() ?? null,
    projectDir: trusted ? projectDir : null,
    skills: commands
      .filter((command) => command.source === "skill")
      .map((command) => ({ name: command.name.slice("skill:".length), location: command.sourceInfo.path })),
    commands: commands.filter((command) => command.source === "extension").map((command) => command.name),
    systemPrompt: ctx.getSystemPrompt(),
    toolBytes: Buffer.byteLength(JSON.stringify(tools.map((tool) => [tool.name, tool.description, tool.parameters]))),
  };
}

type ModelFacts = Pick<Call, "model" | "selectedModel" | "window" | "longestAnswer" | "compaction">;

/** As in Pi, the reserve is the selected model's, and the window that of the model that answers. */
export function modelFacts(ctx: ExtensionContext): ModelFacts {
  const selected = ctx.model;
  if (!selected) return { model: "", selectedModel: "", window: 0, longestAnswer: 0, compaction: null };
  const physical = (selected.api === "pi-virtual" && routedModel(ctx)) || selected;
  return {
    model: `${physical.provider}/${physical.id}`,
    selectedModel: `${selected.provider}/${selected.id}`,
    window: Math.floor(physical.contextWindow) || 0,
    longestAnswer: Math.floor(physical.maxTokens) || 0,
    compaction: loadedCompaction(ctx.sessionManager, selected),
  };
}

/** Until this run has been routed, the best guess is the model that answered last. */
function routedModel(ctx: ExtensionContext): ExtensionContext["model"] {
  const routed = ctx.signal && routedModels().get(ctx.signal);
  if (routed) return routed;
  const answer = messageOf(newest(ctx.sessionManager, (entry) => messageOf(entry)?.role === "assistant"));
  return answer?.role === "assistant" ? ctx.modelRegistry.find(answer.provider, answer.model) : undefined;
}

function hasSavedTrust(agentDir: string, cwd: string): boolean {
  return attempt("read Pi's saved trust", () => new ProjectTrustStore(agentDir).get(cwd)) === true;
}
