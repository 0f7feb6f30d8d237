// What the shim says by itself, when the sidecar cannot say it.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { catchErrors, logPath } from "../failures.ts";
import type { Notify } from "../protocol.ts";
import { SetupError } from "../sidecar/python.ts";
import { STILL_STARTING } from "../sidecar/supervisor.ts";
import { DiskNearlyFull } from "./disk-space.ts";

const STATUS_KEY = "skill-reinject";
// Long enough for the terminal UI to finish the redraw that would erase a notification.
const AFTER_REDRAW_MS = 300;

export function setFooter(ctx: ExtensionContext, text: string): void {
  ctx.ui.setStatus(STATUS_KEY, text);
}

type Notice = Pick<Notify, "level" | "text"> & Partial<Pick<Notify, "afterRedraw">>;

export function notify(ctx: ExtensionContext, { level, text, afterRedraw }: Notice): void {
  const show = catchErrors("show a notice", () => {
    if (ctx.hasUI) ctx.ui.notify(text, level);
    else process.stderr.write(`${text}\n`);
  });
  if (afterRedraw && ctx.mode === "tui") setTimeout(show, AFTER_REDRAW_MS).unref();
  else show();
}

export function warnUnavailable(ctx: ExtensionContext, cause: Error | undefined): void {
  // An error of set-up names its own remedy.
  const remedy = cause instanceof SetupError ? "" : " Run /skill-reinject doctor";
  const why = cause?.message ?? STILL_STARTING;
  warn(ctx, `The sidecar is unavailable, so skills are not restored: ${why}.${remedy}`);
}

export function warnFailed(ctx: ExtensionContext, task: string, error: unknown): void {
  if (error instanceof DiskNearlyFull) {
    warn(ctx, "The session's disk is nearly full, so nothing new is restored. Pi goes on.");
  } else {
    warn(ctx, `Could not ${task}, so a skill may be missing. Pi goes on. See ${logPath()}`);
  }
}

export function warnSkipped(ctx: ExtensionContext): void {
  const advice = "If it loaded a skill, load that again.";
  warn(ctx, `One message or tool result stopped the sidecar twice, and is skipped. ${advice}`);
}

export function warnNotSaved(ctx: ExtensionContext): void {
  const text = "skill-reinject: That could not be saved in the session, so nothing has changed.";
  notify(ctx, { level: "warning", text });
}

function warn(ctx: ExtensionContext, text: string): void {
  notify(ctx, { level: "warning", text: `skill-reinject: ${text}`, afterRedraw: true });
}
