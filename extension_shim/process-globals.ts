// Pi evaluates our modules again on /reload and for subagents. Only globalThis lasts.
import { FORMAT } from "./names.ts";

const KEY = Symbol.for("pi-skill-reinject/globals");

/** Returns the one value of this name in the whole Pi process. Every release must agree on its shape. */
export function processGlobal<T>(name: string, create: () => T): T {
  const holder = globalThis as { [KEY]?: Map<string, unknown> };
  holder[KEY] ??= new Map();
  if (!holder[KEY].has(name)) holder[KEY].set(name, create());
  return holder[KEY].get(name) as T;
}

/** Returns a process-wide value that holds our code. A release with another stored format makes its own. */
export function releaseGlobal<T>(name: string, create: () => T): T {
  return processGlobal(`${name}, format ${FORMAT}`, create);
}
