// Pi calls extensions in load order, so an event cannot show what a later extension will do.
// These two wrappers around exported classes can. docs/architecture.md gives the reasons.
import { AgentSession, ExtensionRunner } from "@earendil-works/pi-coding-agent";
import { attempt } from "../failures.ts";
import type { AgentMessage } from "../session/messages.ts";

export type Handlers = () => Promise<AgentMessage[]>;

export interface Tapped {
  /** Runs Pi's context handlers through `handlers`, and has the last word on the result. */
  aroundContext(runner: ExtensionRunner, stored: AgentMessage[], handlers: Handlers): Promise<AgentMessage[]>;
  /** An extension has just sent a message, which may now be waiting in the session's queue. */
  messageSent(session: AgentSession): void;
}

/** Install once for each process. A session that `find` does not know is left as it is. */
export function installTaps(find: (sessionManager: object) => Tapped | undefined): void {
  const { emitContext } = ExtensionRunner.prototype;
  if (typeof emitContext === "function") {
    ExtensionRunner.prototype.emitContext = function (...given) {
      const handlers: Handlers = () => emitContext.apply(this, given);
      return (
        attempt(() => find(this.createContext().sessionManager))?.aroundContext(this, given[0], handlers) ?? handlers()
      );
    };
  }
  const { sendCustomMessage } = AgentSession.prototype;
  if (typeof sendCustomMessage === "function") {
    AgentSession.prototype.sendCustomMessage = function (...given) {
      const sent = sendCustomMessage.apply(this, given);
      attempt(() => find(this.sessionManager)?.messageSent(this));
      return sent;
    };
  }
}
