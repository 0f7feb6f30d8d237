// Pi evaluates our modules again on /reload and for subagents. Only globalThis lasts.
const KEY = Symbol.for("pi-skill-reinject/globals");

/** The one value of this name in the whole Pi process. */
export function processGlobal<T>(name: string, create: () => T): T {
  const holder = globalThis as { [KEY]?: Map<string, unknown> };
  holder[KEY] ??= new Map();
  if (!holder[KEY].has(name)) holder[KEY].set(name, create());
  return holder[KEY].get(name) as T;
}
