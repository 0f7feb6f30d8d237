// The two values by which Pi compacts: as it has loaded them, and as the sidecar has fitted them.
import type { Api, Model } from "@earendil-works/pi-ai";
import type { AgentSession, ExtensionContext, SettingsManager } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { LARGE_WINDOW } from "../names.ts";
import { processGlobal } from "../process-globals.ts";
import type { FitCompaction, PiCompaction } from "../protocol.ts";
import { isVirtual, keyOf } from "./models.ts";
import { agentSessions } from "./patches.ts";

type Key = "reserveTokens" | "keepRecentTokens";
type Values = Partial<Record<Key, unknown>>;

/** SettingsManager's private field. Nothing public tells a default from a value that was set. */
interface Internals {
  settings: { compaction?: Values & { modelOverrides?: Record<string, Values | undefined> } };
}

interface Applied {
  fit: FitCompaction;
  /** The session's own manager, for which ours stands in while anything is fitted. */
  original: SettingsManager;
}

const KEYS: Key[] = ["reserveTokens", "keepRecentTokens"];

function applied(): WeakMap<AgentSession, Applied> {
  return processGlobal("fitted compaction", () => new WeakMap());
}

/** Null if Pi's own numbers cannot be had. The sidecar then reads the files. */
export function loadedCompaction(sessionManager: object, model: Model<Api>): PiCompaction | null {
  const session = agentSessions().get(sessionManager);
  if (!session) return null;
  const manager = applied().get(session)?.original ?? session.settingsManager;
  const read = (): PiCompaction => {
    const loaded = manager.getCompactionSettings(model);
    return {
      ...loaded,
      enabled: Boolean(loaded.enabled),
      reserveSource: isSet(manager, "reserveTokens", model) ? "user" : "pi",
      keepSource: isSet(manager, "keepRecentTokens", model) ? "user" : "pi",
    };
  };
  const values = attempt("read Pi's compaction settings", read);
  // Pi does not check what the files hold.
  return values && KEYS.every((key) => Number.isInteger(values[key])) ? values : null;
}

/** Whether the sidecar may fit values to this model, and has yet to say. */
export function isFitAwaited({ model, sessionManager }: ExtensionContext): boolean {
  if (!model || isVirtual(model)) return false;
  if (!(model.contextWindow < LARGE_WINDOW)) return false;
  const loaded = loadedCompaction(sessionManager, model);
  if (loaded?.reserveSource !== "pi" && loaded?.keepSource !== "pi") return false;
  const session = agentSessions().get(sessionManager);
  const fit = session && applied().get(session)?.fit;
  return !fit || !isFor(fit, model);
}

/** Sessions can share one manager, so this one gets a stand-in, and the manager stays as it is. */
export function applyFit(sessionManager: object, fit: FitCompaction): void {
  removeFit(sessionManager);
  const session = agentSessions().get(sessionManager);
  if (!session) return;
  const original = session.settingsManager;
  applied().set(session, { fit, original });
  if (KEYS.some((key) => fit[key] !== null)) {
    Object.assign(session, { settingsManager: standIn(session, original, fit) });
  }
}

export function removeFit(sessionManager: object): void {
  const session = agentSessions().get(sessionManager);
  const original = session && applied().get(session)?.original;
  if (!original) return;
  Object.assign(session, { settingsManager: original });
  applied().delete(session);
}

function standIn(session: AgentSession, original: SettingsManager, fit: FitCompaction): SettingsManager {
  const getCompactionSettings: SettingsManager["getCompactionSettings"] = (asked) => {
    const values = { ...original.getCompactionSettings(asked) };
    attempt("fit Pi's compaction settings", () => {
      // Before 0.86.0, Pi does not say which model it asks for.
      const model = (asked as Model<Api> | undefined) ?? session.model;
      if (!model || !isFor(fit, model)) return;
      for (const key of KEYS) {
        if (!isSet(original, key, model)) values[key] = fit[key] ?? values[key];
      }
    });
    return values;
  };
  return new Proxy(original, {
    get: (target, name) => (name === "getCompactionSettings" ? getCompactionSettings : Reflect.get(target, name)),
  });
}

function isFor(fit: FitCompaction, model: Model<Api>): boolean {
  return fit.model === keyOf(model) && fit.window === Math.floor(model.contextWindow);
}

function isSet(manager: SettingsManager, key: Key, model: Model<Api>): boolean {
  const { compaction } = (manager as unknown as Internals).settings;
  // A Pi whose method takes no model has no overrides, and ignores any in the file.
  const overrides = manager.getCompactionSettings.length > 0 ? compaction?.modelOverrides : undefined;
  const value = overrides?.[keyOf(model)]?.[key] ?? compaction?.[key];
  return value !== undefined && value !== null;
}
