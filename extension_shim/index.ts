// The extension's entry point: Pi's events go to the sidecar, which decides everything.
import "./warm-up.ts";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { supervisor } from "./process-globals.ts";
import type { Call } from "./protocol.ts";
import { relayFor, release, stopIfUnused } from "./relays.ts";
import { type AgentMessage, textParts } from "./session/messages.ts";
import type { Relay } from "./session/relay.ts";
import { registerCommands } from "./ui/commands.ts";
import { registerRenderers } from "./ui/renderers.ts";

export default function skillReinject(pi: ExtensionAPI): void {
  function relayed<Event, Result>(handle: (relay: Relay, event: Event) => Result) {
    return (event: Event, ctx: ExtensionContext): Result | undefined => {
      const relay = relayFor(pi, ctx);
      return relay.pi === pi ? handle(relay, event) : undefined;
    };
  }

  function enter(phase: Call["phase"]) {
    return relayed((relay) => {
      relay.run.phase = phase;
    });
  }

  pi.on(
    "session_start",
    relayed((relay) => {
      registerCommands(relay);
      void relay.refresh();
    }),
  );
  pi.on("session_shutdown", (event, ctx) => {
    release(ctx.sessionManager);
    // After /reload, the sidecar must run the same code as the new shim.
    if (event.reason === "quit" || event.reason === "reload") stopIfUnused();
  });
  pi.on(
    "session_tree",
    relayed(async (relay) => {
      relay.channel.forget();
      await relay.refresh(true);
    }),
  );

  pi.on(
    "before_agent_start",
    relayed(async (relay, event) => {
      supervisor().forgive();
      const prompt: AgentMessage =
        "prompt" in event ? { role: "user", content: event.prompt, timestamp: 0 } : event.message;
      relay.run.phase = "preparing";
      await relay.forward({ event: { type: "before_agent_start" }, prompt }, "if history is cut");
    }),
  );
  pi.on("turn_start", enter("preparing"));
  pi.on(
    "context_with_system",
    relayed(async (relay, event) => ({ messages: await relay.requests.unlessTapped(event.messages) })),
  );
  pi.on(
    "tool_result",
    relayed((relay, event) => {
      if (event.parentToolCallId)
        relay.channel.nestedOutputs.set(event.toolCallId, textParts(event.content).join("\n"));
    }),
  );
  pi.on("agent_end", enter("ended"));
  pi.on(
    "agent_settled",
    relayed((relay) => relay.runEnded()),
  );

  pi.on(
    "session_before_compact",
    relayed(async (relay, { type, reason, willRetry }) => {
      const event = { type, reason, willRetry, fromExtension: false, isIdle: relay.ctx.isIdle() };
      const effects = await relay.forward({ event }, "needed");
      return effects.some((effect) => effect.type === "cancel_compaction") ? { cancel: true } : undefined;
    }),
  );
  pi.on(
    "session_compact",
    relayed(async (relay, { type, reason, willRetry, fromExtension }) => {
      await relay.forward({ event: { type, reason, willRetry, fromExtension, isIdle: relay.ctx.isIdle() } }, "needed");
      await relay.refresh(true);
    }),
  );

  registerRenderers(pi);
}
