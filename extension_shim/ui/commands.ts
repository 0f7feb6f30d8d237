// The slash command. The sidecar parses it, completes it and words the answer.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { catchErrors } from "../failures.ts";
import type { Call } from "../protocol.ts";
import { notify, warnUnavailable } from "../session/notices.ts";
import type { Relay } from "../session/relay.ts";
import { sessionFor } from "../session/sessions.ts";

const NAMES = ["skill-reinject", "sr", "skills-reinject"];

/** Registers the slash commands. Only one copy of the extension may, or Pi would rename them. */
export function registerCommands(relay: Relay): void {
  const handle = catchErrors("run a command", (text: string, ctx: ExtensionContext) =>
    run(sessionFor(relay.pi, ctx).relay, { type: "command", text }),
  );
  for (const name of NAMES) {
    relay.pi.registerCommand(name, {
      description: "Restore skills after compaction: on, off, list, pin, forget, help",
      handler: async (text, ctx) => handle(text, ctx),
      getArgumentCompletions: async (text) => {
        const effects = await relay.forward({ event: { type: "complete", text } }, "never");
        return effects?.find((effect) => effect.type === "completions")?.items ?? null;
      },
    });
  }
}

async function run(relay: Relay, event: Call["event"]): Promise<void> {
  const { supervisor } = relay;
  const troubleIsOld = supervisor.trouble !== undefined;
  supervisor.tryAgain();
  const effects = await relay.forward({ event }, "command");
  const isDoctor = event.type === "command" && event.text.trim() === "doctor";
  // A command always gets an answer, even one that the user has heard before.
  if (!effects && isDoctor) {
    const { diagnosis } = await import("./doctor.ts");
    notify(relay.ctx, { level: "warning", text: diagnosis(supervisor.trouble) });
  } else if (!effects && troubleIsOld) {
    warnUnavailable(relay.ctx, supervisor.trouble);
  }
  await relay.refresh();
  const panel = effects?.find((effect) => effect.type === "panel");
  if (!panel) return;
  const { showPanel } = await import("./panel.ts");
  const changes = await showPanel(relay.ctx, panel);
  for (const [row, value] of changes) await run(relay, { type: "panel_change", row, value });
}
