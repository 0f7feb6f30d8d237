// A Pi release in which the methods that the extension wraps are no longer where it looks.
import { AgentSession, ExtensionRunner } from "@earendil-works/pi-coding-agent";

function hide(prototype: object, name: string) {
  const method = Reflect.get(prototype, name);
  Object.defineProperty(prototype, name, {
    get() {
      return this === prototype ? undefined : method;
    },
  });
}

export default function () {
  for (const name of ["emitContext", "emitBeforeProviderRequest"]) hide(ExtensionRunner.prototype, name);
  for (const name of ["prompt", "bindExtensions", "getActiveToolNames", "compact"]) hide(AgentSession.prototype, name);
}
