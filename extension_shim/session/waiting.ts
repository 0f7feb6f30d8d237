// Whether Pi waits for the sidecar, and for how long.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { attempt, catchErrors } from "../failures.ts";
import type { Supervisor } from "../sidecar/supervisor.ts";
import { mayNeedRestore } from "./branch.ts";
import { warnUnavailable } from "./notices.ts";

// The longest that Pi waits for one event, which only a first set-up or a very slow disk can reach.
const MAX_WAIT_MS = 90_000;
// After Esc, a sidecar that is up gets this long to finish its answer.
const AFTER_ABORT_MS = 1_000;

/** When an event waits for a sidecar that is not up yet. */
export type Urgency = "command" | "needed" | "unless setting up" | "if history is cut" | "never";

export function waitsForStart(urgency: Urgency, supervisor: Supervisor, ctx: ExtensionContext): boolean {
  if (urgency === "never") return false;
  // The user has asked, and expects an answer.
  if (urgency === "command") return true;
  if (!supervisor.isWorthWaitingFor) return false;
  if (urgency === "needed") return true;
  // A restart takes only a moment.
  if (supervisor.hasBeenUp) return true;
  if (urgency === "unless setting up" && supervisor.state === "starting") return true;
  return mayNeedRestore(ctx.sessionManager);
}

/** Resolves when Pi should wait no longer: the user pressed Esc, or too much time has passed. */
export function deadline(
  urgency: Urgency,
  supervisor: Supervisor,
  ctx: ExtensionContext,
  answered: AbortSignal,
): Promise<undefined> {
  return new Promise((giveUp) => {
    const tooLong = catchErrors("stop waiting", () => {
      giveUp(undefined);
      supervisor.waitedTooLong();
      if (supervisor.claimWarning()) warnUnavailable(ctx, supervisor.trouble);
    });
    let timer = setTimeout(tooLong, MAX_WAIT_MS);
    const escaped = (): void => {
      clearTimeout(timer);
      timer = setTimeout(() => giveUp(undefined), supervisor.isUp ? AFTER_ABORT_MS : 0);
    };
    // Esc ends the run, and not a command that is typed during it.
    const run = urgency === "command" ? undefined : attempt("listen for Esc", () => ctx.signal);
    run?.addEventListener("abort", escaped);
    answered.addEventListener("abort", () => {
      clearTimeout(timer);
      run?.removeEventListener("abort", escaped);
    });
  });
}
