/** For steps whose failure must not reach Pi: a session that has ended, a shape that has changed. */
export function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
