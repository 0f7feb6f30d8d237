// The two values by which Pi compacts: as it has loaded them, and as the sidecar has fitted them.
import type { Api, Model } from "@earendil-works/pi-ai";
import type { AgentSession, ExtensionContext, SettingsManager } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import { LARGE_WINDOW } from "../names.ts";
import { processGlobal } from "../process-globals.ts";
import type { FitCompaction, PiCompaction } from "../protocol.ts";
import { forgetWindow, useDeclaredWindow, useWindow } from "./learnt-window.ts";
import { isVirtual, keyOf } from "./models.ts";
import { agentSessions } from "./patches.ts";

type Key = "reserveTokens" | "keepRecentTokens";
type Values = Partial<Record<Key, unknown>>;

/** SettingsManager's private field. Nothing public tells a default from a value that was set. */
interface Internals {
  settings: { compaction?: Values & { modelOverrides?: Record<string, Values | undefined> } };
}

/** What we have changed in one session. */
interface Changes {
  /** The session's own manager. Sessions can share one, so ours only stands in for it. */
  original: SettingsManager;
  fit?: FitCompaction;
  /** Gives the tokens of our text that Pi fails to hold against its threshold. */
  uncounted?: () => number;
  /** A compaction has failed, so Pi has its own keepRecentTokens and its declared window back. */
  usesPisOwn?: boolean;
}

const KEYS: Key[] = ["reserveTokens", "keepRecentTokens"];

function changesBySession(): WeakMap<AgentSession, Changes> {
  return processGlobal("changes to compaction", () => new WeakMap());
}

function changesIn(sessionManager: object): Changes | undefined {
  const session = agentSessions().get(sessionManager);
  return session && changesBySession().get(session);
}

/** Returns Pi's own values, or null if they are out of reach. The sidecar then reads the files. */
export function loadedCompaction(sessionManager: object, model: Model<Api>): PiCompaction | null {
  const session = agentSessions().get(sessionManager);
  if (!session) return null;
  const manager = changesIn(sessionManager)?.original ?? session.settingsManager;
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
  const fit = changesIn(sessionManager)?.fit;
  return !fit || !isFor(fit, model);
}

export function applyFit(sessionManager: object, fit: FitCompaction): void {
  change(sessionManager, { fit });
  const session = agentSessions().get(sessionManager);
  const model = session?.model;
  if (!model || keyOf(model) !== fit.model || changesIn(sessionManager)?.usesPisOwn) return;
  if (fit.isLearnt) useWindow(session, model, fit.window);
  else if (useDeclaredWindow(session)) forgetWindow(model);
}

/** Makes Pi compact earlier by as much of our text as it fails to count. */
export function addToReserve(sessionManager: object, uncounted: () => number): void {
  change(sessionManager, { uncounted });
}

/** Gives Pi its own keepRecentTokens and its declared window back, or ends that. */
export function usePisOwn(sessionManager: object, usesPisOwn: boolean): void {
  const { fit, usesPisOwn: before = false } = changesIn(sessionManager) ?? {};
  const session = agentSessions().get(sessionManager);
  if (!fit || !session || before === usesPisOwn) return;
  change(sessionManager, { usesPisOwn });
  if (usesPisOwn) useDeclaredWindow(session);
  else applyFit(sessionManager, fit);
}

/**
 * Ends the learnt window if a compaction has failed under Pi's own values too.
 * Without a compaction, that window would leave no room for any answer.
 */
export function giveUpLearntWindow({ model, sessionManager }: ExtensionContext): void {
  const { fit, usesPisOwn } = changesIn(sessionManager) ?? {};
  if (!model || !usesPisOwn || !fit?.isLearnt) return;
  change(sessionManager, { fit: { ...fit, isLearnt: false } });
  forgetWindow(model);
}

/** Whether the summariser now has more to read, or less room, than it would in bare Pi. */
export function isSummaryHarder({ model, sessionManager }: ExtensionContext): boolean {
  const { fit, usesPisOwn } = changesIn(sessionManager) ?? {};
  if (usesPisOwn || !model || !fit || !isFor(fit, model)) return false;
  return fit.keepRecentTokens !== null || fit.isLearnt;
}

export function undoChanges(sessionManager: object): void {
  const session = agentSessions().get(sessionManager);
  const original = changesIn(sessionManager)?.original;
  if (!session || !original) return;
  useDeclaredWindow(session);
  Object.assign(session, { settingsManager: original });
  changesBySession().delete(session);
}

function change(sessionManager: object, more: Partial<Changes>): void {
  const session = agentSessions().get(sessionManager);
  if (!session) return;
  const changes = Object.assign(changesIn(sessionManager) ?? { original: session.settingsManager }, more);
  changesBySession().set(session, changes);
  const isNeeded = changes.uncounted || KEYS.some((key) => changes.fit?.[key]);
  if (isNeeded && session.settingsManager === changes.original) {
    Object.assign(session, { settingsManager: standIn(session, changes) });
  }
}

function standIn(session: AgentSession, changes: Changes): SettingsManager {
  const { original } = changes;
  const getCompactionSettings: SettingsManager["getCompactionSettings"] = (asked) => {
    const values = { ...original.getCompactionSettings(asked) };
    attempt("fit Pi's compaction settings", () => {
      // Before 0.86.0, Pi does not say which model it asks for.
      const model = (asked as Model<Api> | undefined) ?? session.model;
      if (model) Object.assign(values, fittedValues(changes, model));
      values.reserveTokens += changes.uncounted?.() ?? 0;
    });
    return values;
  };
  return new Proxy(original, {
    get: (target, name) => (name === "getCompactionSettings" ? getCompactionSettings : Reflect.get(target, name)),
  });
}

function fittedValues({ original, fit, usesPisOwn }: Changes, model: Model<Api>): Values {
  if (!fit || !isFor(fit, model)) return {};
  const keys: Key[] = usesPisOwn ? ["reserveTokens"] : KEYS;
  const fitted = keys.filter((key) => fit[key] !== null && !isSet(original, key, model));
  return Object.fromEntries(fitted.map((key) => [key, fit[key]]));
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
