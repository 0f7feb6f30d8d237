// Wraps a method of one of Pi's classes, in a way that a later load of the extension can replace.
import { processGlobal } from "../process-globals.ts";

type Method = (...given: never[]) => unknown;

/** `proceed` calls Pi's own method with the given arguments. */
type Wrapper<Self, Wrapped extends Method> = (
  self: Self,
  proceed: () => ReturnType<Wrapped>,
  given: Parameters<Wrapped>,
) => ReturnType<Wrapped>;

/**
 * Another extension may wrap the method after us, so our function can never be taken off again.
 * It is put on once, and looks up the newest wrapper at each call.
 */
export function wrapMethod<Name extends string, Self extends Record<Name, Method>>(
  prototype: Self,
  name: Name,
  wrapper: Wrapper<Self, Self[Name]>,
): void {
  const original = prototype[name];
  if (typeof original !== "function") throw new TypeError();
  const slots = processGlobal(`wrappers of ${name}`, () => new WeakMap<Self, { newest: typeof wrapper }>());
  const installed = slots.get(prototype);
  if (installed) {
    installed.newest = wrapper;
    return;
  }
  const slot = { newest: wrapper };
  slots.set(prototype, slot);
  function wrapped(this: Self, ...given: Parameters<Self[Name]>): unknown {
    return slot.newest(this, () => Reflect.apply(original, this, given), given);
  }
  Object.assign(prototype, { [name]: wrapped });
}
