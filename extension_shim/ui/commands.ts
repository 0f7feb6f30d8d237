// The slash command. The sidecar parses it, completes it and words the answer.

import type { Call } from "../protocol.ts";
import { relayFor } from "../relays.ts";
import type { Relay } from "../session/relay.ts";
import { showPanel } from "./renderers.ts";

const NAMES = ["skill-reinject", "sr", "skills-reinject"];

/** Only for the copy that serves the session. Pi renames a command that two extensions register. */
export function registerCommands(relay: Relay): void {
  for (const name of NAMES) {
    relay.pi.registerCommand(name, {
      description: "Restore skills after compaction: status, on, off, list, now, settings…",
      handler: (text, ctx) => run(relayFor(relay.pi, ctx), { type: "command", text }),
      getArgumentCompletions: async (text) => {
        const effects = await relay.forward({ event: { type: "complete", text } }, "never");
        return effects.find((effect) => effect.type === "completions")?.items ?? null;
      },
    });
  }
}

async function run(relay: Relay, event: Call["event"]): Promise<void> {
  const { supervisor } = relay;
  const toldBefore = supervisor.told;
  supervisor.forgive();
  const effects = await relay.forward({ event }, "command");
  // A command always gets an answer, even one that the user has heard before.
  const justTold = supervisor.told && !toldBefore;
  if (effects.length === 0 && !supervisor.isUp && !justTold) relay.tellUnavailable();
  await relay.refresh();
  const panel = effects.find((effect) => effect.type === "panel");
  if (panel) await showPanel(relay.ctx, panel, (row, value) => run(relay, { type: "panel_change", row, value }));
}
