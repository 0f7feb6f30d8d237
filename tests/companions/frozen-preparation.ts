// A Pi release in which extensions may no longer change a compaction's preparation.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("session_before_compact", ({ preparation }) => void Object.freeze(preparation));
}
