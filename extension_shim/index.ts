// The extension's entry point. It forwards Pi's events to the sidecar, which decides what to restore.
import "./sidecar/warm-up.ts";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { attempt, catchErrors } from "./failures.ts";
import type { AgentMessage } from "./messages.ts";
import { forgetWindow } from "./pi/learnt-window.ts";
import { leaveOutOurEntries } from "./pi/preparation.ts";
import { handOver, takeOver } from "./session/handoff.ts";
import { release, type Session, sessionFor, stopIfUnused, watchRequests } from "./session/sessions.ts";
import { registerCommands } from "./ui/commands.ts";
import { registerRenderers } from "./ui/renderers.ts";

export default function skillReinject(pi: ExtensionAPI): void {
  let served: Session | undefined;
  attempt("prepare for sessions", watchRequests);

  /** Makes a handler that runs only in the copy of the extension that serves the session. */
  function relayed<Event, Result>(handle: (session: Session, event: Event) => Result) {
    return catchErrors("handle an event", (event: Event, ctx: ExtensionContext) => {
      const session = sessionFor(pi, ctx);
      if (session.relay.pi !== pi) return undefined;
      // At the first event, since a program that embeds Pi may never send session_start.
      if (session !== served) registerCommands(session.relay);
      served = session;
      return handle(session, event);
    });
  }

  pi.on(
    "session_start",
    relayed(({ relay }, event) => {
      if (event.previousSessionFile) takeOver(relay, event.previousSessionFile, event.reason === "fork");
      return relay.refreshForTheModel();
    }),
  );
  pi.on(
    "model_select",
    relayed(({ relay }, event) => {
      forgetWindow(event.model);
      return relay.refreshForTheModel();
    }),
  );
  pi.on(
    "session_shutdown",
    catchErrors("close a session", async (event, ctx) => {
      if (["new", "fork"].includes(event.reason) && served) await handOver(served.relay);
      release(ctx.sessionManager);
      // After /reload, the sidecar must run the same code as the new shim.
      if (event.reason === "quit" || event.reason === "reload") stopIfUnused();
    }),
  );
  pi.on("session_before_tree", catchErrors("prepare a branch summary", leaveOutOurEntries));
  pi.on(
    "session_tree",
    relayed(async ({ relay }) => {
      relay.sync.forget();
      await relay.forward({ event: { type: "session_tree" } }, "never");
    }),
  );

  pi.on(
    "input",
    relayed(({ relay, compactions }, event) => {
      compactions.lastInput = event.text;
      // In a run, even an empty wait can make this message miss the next request.
      return relay.ctx.isIdle() ? relay.awaitFit() : undefined;
    }),
  );
  pi.on(
    "before_agent_start",
    relayed(async ({ relay }, event) => {
      relay.supervisor.tryAgain();
      relay.run.saw(event.type);
      const prompt: AgentMessage =
        "prompt" in event ? { role: "user", content: event.prompt, timestamp: Date.now() } : event.message;
      await relay.forward({ event: { type: "before_agent_start" }, prompt }, "if history is cut");
    }),
  );
  pi.on(
    "turn_start",
    relayed(({ relay }, event) => relay.run.saw(event.type)),
  );
  pi.on(
    "context_with_system",
    relayed(async ({ relay, requests }, event) => ({
      messages: await requests.onContextEvent(relay.ctx, event.messages),
    })),
  );
  pi.on(
    "before_provider_request",
    relayed(({ requests }, event) => requests.onPayloadEvent(event.payload)),
  );
  pi.on(
    "agent_end",
    relayed(({ relay }, event) => relay.run.saw(event.type)),
  );
  pi.on(
    "agent_settled",
    relayed(async ({ relay }, event) => {
      relay.run.saw(event.type);
      await relay.refresh();
    }),
  );

  pi.on(
    "session_before_compact",
    relayed(({ compactions, secondTry }, event) => {
      secondTry.started(event);
      return compactions.before(event);
    }),
  );
  pi.on(
    "session_compact",
    relayed(({ compactions, secondTry }, event) => {
      secondTry.returnToOurValues();
      return compactions.after(event);
    }),
  );
  pi.on(
    "session_compact_failed",
    relayed(({ secondTry }, event) => secondTry.failed(event)),
  );

  registerRenderers(pi, () => served?.relay.ctx.sessionManager.getEntries() ?? []);
}
