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
import { loadedCompaction, settingsSource } from "../pi/settings-source.ts";
import { routedModels } from "../pi/taps.ts";
import type { Call, Host } from "../protocol.ts";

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

export function modelFacts(ctx: ExtensionContext): Pick<Call, "model" | "window" | "longestAnswer" | "compaction"> {
  const { model } = ctx;
  if (!model) return { model: "", window: 0, longestAnswer: 0, compaction: null };
  const isVirtual = model.api === "pi-virtual";
  const routed = isVirtual && ctx.signal ? routedModels().get(ctx.signal) : undefined;
  // Until this run has been routed, the best guess is the model that answered last.
  const guess = isVirtual ? ctx.getContextUsage()?.contextWindow : undefined;
  return {
    model: `${model.provider}/${model.id}`,
    window: Math.floor(routed?.contextWindow ?? guess ?? model.contextWindow) || 0,
    longestAnswer: Math.floor((routed ?? model).maxTokens) || 0,
    compaction: loadedCompaction(ctx.sessionManager, routed ?? model),
  };
}

function hasSavedTrust(agentDir: string, cwd: string): boolean {
  return attempt("read Pi's saved trust", () => new ProjectTrustStore(agentDir).get(cwd)) === true;
}
