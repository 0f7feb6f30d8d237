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
import { type AgentMessage, messageOf, systemText } from "../messages.ts";
import { loadedCompaction } from "../pi/compaction-values.ts";
import { declared, learntFor } from "../pi/learnt-window.ts";
import { isVirtual, keyOf } from "../pi/models.ts";
import { routedModels } from "../pi/patches.ts";
import { settingsSource } from "../pi/settings-source.ts";
import type { Call, Host } from "../protocol.ts";
import { newest } from "./branch.ts";
import { type Project, projectOf } from "./project.ts";

type Prompts = Pick<Host, "systemPrompt" | "systemMessages">;
type ModelFacts = Pick<Call, "model" | "window"> & Partial<Call>;

export class HostFacts {
  readonly project: Project;
  private readonly pi: ExtensionAPI;
  /** Pi trusts a project without resources unasked. That must not extend to settings that appear later. */
  private readonly wasAskedAboutTrust: boolean;
  private lastRequest: { provider: string | undefined; prompts: Prompts } | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.pi = pi;
    this.project = projectOf(ctx.cwd, ctx.sessionManager);
    const isTrustedByFlag = parseArgs(process.argv.slice(2)).projectTrustOverride === true;
    this.wasAskedAboutTrust = isTrustedByFlag || hasTrustRequiringProjectResources(ctx.cwd);
  }

  /** Keeps a request's system prompt. Other extensions change it for each run, so only a request shows it. */
  noteRequest(ctx: ExtensionContext, request: AgentMessage[]): void {
    const prompts = { systemPrompt: ctx.getSystemPrompt(), systemMessages: systemText(request) };
    this.lastRequest = { provider: ctx.model?.provider, prompts };
  }

  current(ctx: ExtensionContext): Host {
    const commands = this.pi.getCommands();
    const source = settingsSource(this.pi, ctx.sessionManager);
    return {
      version: VERSION,
      mode: ctx.mode,
      cwd: ctx.cwd,
      ...this.project,
      home: homedir(),
      ...source,
      sessionFile: ctx.sessionManager.getSessionFile() ?? null,
      projectDir: this.approvedProjectDir(ctx, source.agentDir),
      skills: commands
        .filter((command) => command.source === "skill")
        .map((command) => ({ name: command.name.slice("skill:".length), location: command.sourceInfo.path })),
      commands: commands.filter((command) => command.source === "extension").map((command) => command.name),
      ...this.prompts(ctx),
      toolBytes: this.toolBytes(),
    };
  }

  hasPromptsOf(known: Host, ctx: ExtensionContext): boolean {
    const { systemPrompt, systemMessages } = this.prompts(ctx);
    return systemPrompt === known.systemPrompt && systemMessages === known.systemMessages;
  }

  private prompts(ctx: ExtensionContext): Prompts {
    const { lastRequest } = this;
    if (lastRequest && lastRequest.provider === ctx.model?.provider) return lastRequest.prompts;
    return { systemPrompt: ctx.getSystemPrompt(), systemMessages: null };
  }

  private toolBytes(): number {
    const active = new Set(this.pi.getActiveTools());
    const tools = this.pi.getAllTools().filter((tool) => active.has(tool.name));
    return Buffer.byteLength(JSON.stringify(tools.map((tool) => [tool.name, tool.description, tool.parameters])));
  }

  private approvedProjectDir(ctx: ExtensionContext, agentDir: string): string | null {
    const projectDir = join(ctx.cwd, CONFIG_DIR_NAME);
    if (!ctx.isProjectTrusted()) return null;
    if (this.wasAskedAboutTrust) return projectDir;
    if (!existsSync(projectDir)) return null;
    const savedTrust = attempt("read Pi's saved trust", () => new ProjectTrustStore(agentDir).get(ctx.cwd));
    return savedTrust === true ? projectDir : null;
  }
}

/** Describes the model. As in Pi, the reserve is the selected model's, and the window the answering one's. */
export function modelFacts(ctx: ExtensionContext): ModelFacts {
  const selected = ctx.model;
  if (!selected) return { model: "", window: 0 };
  const isRouted = isVirtual(selected);
  const routed = isRouted ? routedModel(ctx) : undefined;
  const answering = routed ?? selected;
  return {
    model: keyOf(answering),
    selectedModel: keyOf(selected),
    isRouted,
    window: Math.floor(answering.contextWindow) || 0,
    declaredWindow: Math.floor(declared(answering).contextWindow) || 0,
    ...learntFor(answering),
    hasAPrice: Object.values(answering.cost ?? {}).some((price) => Number(price) > 0),
    longestAnswer: Math.floor(answering.maxTokens) || 0,
    compaction: loadedCompaction(ctx.sessionManager, selected),
  };
}

/** Returns the model that the router chose for this run, or until then the one that answered last. */
function routedModel(ctx: ExtensionContext): ExtensionContext["model"] {
  const routed = ctx.signal && routedModels().get(ctx.signal);
  if (routed) return routed;
  const answer = messageOf(newest(ctx.sessionManager, (entry) => messageOf(entry)?.role === "assistant"));
  return answer?.role === "assistant" ? ctx.modelRegistry.find(answer.provider, answer.model) : undefined;
}
