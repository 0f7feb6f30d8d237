// Nothing of ours may throw into Pi, and nothing may fail without a trace.
import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute, join } from "node:path";

// As in edge/log.py, which writes to the same file.
const MAX_LOG_BYTES = 128 * 1024;
const MAX_FRAMES = 6;

/** A renderer that fails does so at every redraw. */
const alreadyLogged = new Set<string>();

export function cacheFolder(): string {
  const base = process.env.XDG_CACHE_HOME ?? "";
  return join(isAbsolute(base) ? base : join(homedir(), ".cache"), "pi-skill-reinject");
}

export function logPath(): string {
  return join(cacheFolder(), "sidecar.log");
}

export function log(line: string): void {
  try {
    const path = logPath();
    mkdirSync(cacheFolder(), { recursive: true });
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) renameSync(path, `${path}.1`);
    appendFileSync(path, `${new Date().toISOString()} [${process.pid}] shim: ${line}\n`);
  } catch {
    // There is nowhere left to say it.
  }
}

export function logFailure(task: string, error: unknown): void {
  const line = `could not ${task}: ${where(error)}`;
  if (!alreadyLogged.has(line)) log(line);
  alreadyLogged.add(line);
}

/** Runs a step whose failure must not reach Pi. `task` completes the words "could not". */
export function attempt<T>(task: string, action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    logFailure(task, error);
    return undefined;
  }
}

/** Wraps whatever Pi, a timer or a stream will call. It never throws, and never rejects. */
export function catchErrors<Given extends unknown[], T>(task: string, callback: (...given: Given) => T) {
  return (...given: Given): T | undefined => {
    const result = attempt(task, () => callback(...given));
    return result instanceof Promise ? (result.catch((error) => logFailure(task, error)) as T) : result;
  };
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/** Returns the error's type and frames. Its message is left out, as it may quote the conversation. */
function where(thrown: unknown): string {
  const { name, message, stack = "" } = asError(thrown);
  const places = stack.replace(message, "").match(/[^\s(]+:\d+:\d+/g) ?? [];
  const frames = places.slice(0, MAX_FRAMES).map((place) => basename(place));
  return `${name} at ${frames.join(" < ")}`;
}
