// Loaded after the extension, it aborts the run as Esc would, just after the steer was queued.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("session_compact", (_event, ctx) => ctx.abort());
}
