// During the prompt "Break it.", asking Pi for its tools throws.
import { AgentSession, type ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  const { getAllTools } = AgentSession.prototype;
  const broken = () => {
    throw new Error("no tools today");
  };
  pi.on("input", ({ text }) => {
    AgentSession.prototype.getAllTools = text === "Break it." ? broken : getAllTools;
  });
}
