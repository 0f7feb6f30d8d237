// A session that takes no entry from an extension.
import { SessionManager } from "@earendil-works/pi-coding-agent";

export default function () {
  SessionManager.prototype.appendCustomEntry = () => {
    throw new Error("no space left for confidential words");
  };
}
