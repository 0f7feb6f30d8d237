// Where a session's settings come from. A program that embeds Pi may keep them in a folder of its
// own, or in memory, and only the session's SettingsManager knows.
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";
import type { Host } from "../protocol.ts";
import { isPisCommandLine } from "./invocation.ts";
import { agentSessions } from "./patches.ts";

type Settings = Record<string, Record<string, unknown> | undefined>;
type Source = Pick<Host, "agentDir" | "hasSettingsFiles" | "givenSettings">;

/** SettingsManager's private fields. */
interface Internals {
  settings?: Settings;
  storage?: { globalSettingsPath?: string };
}

const SECTIONS = ["skillReinject", "compaction"];

export function settingsSource(pi: ExtensionAPI, sessionManager: object): Source {
  const manager = agentSessions().get(sessionManager)?.settingsManager;
  const { settings, storage } = (manager ?? {}) as Internals;
  const inMemory = (all: object): Source => ({
    agentDir: getAgentDir(),
    hasSettingsFiles: false,
    givenSettings: beyond(all as Settings, []),
  });
  if (!manager || !settings || !storage) {
    // Pi's private fields have changed, so its public word has to do.
    if (!isPisCommandLine() && typeof pi.getSettings === "function") return inMemory(pi.getSettings());
    return { agentDir: getAgentDir(), hasSettingsFiles: true, givenSettings: {} };
  }
  if (!storage.globalSettingsPath) return inMemory(settings);
  // The sidecar reads the files itself, so that edits apply at once. The rest came from applyOverrides.
  const files = [manager.getGlobalSettings(), manager.getProjectSettings()] as Settings[];
  return {
    agentDir: dirname(storage.globalSettingsPath),
    hasSettingsFiles: true,
    givenSettings: beyond(settings, files),
  };
}

/** Returns our settings and Pi's compaction settings, without the values that the files set. */
function beyond(all: Settings, files: Settings[]): Settings {
  const given: Settings = {};
  for (const section of SECTIONS) {
    const inFiles = Object.assign({}, ...files.map((file) => file[section]));
    const values = typeof all[section] === "object" ? Object.entries(all[section] ?? {}) : [];
    const others = values.filter(([key, value]) => !isDeepStrictEqual(inFiles[key], value));
    if (others.length > 0) given[section] = Object.fromEntries(others);
  }
  return given;
}
