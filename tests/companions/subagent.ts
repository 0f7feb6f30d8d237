// Runs a second session in this process, with the extension loaded into it as well.
import {
  createAgentSession,
  DefaultResourceLoader,
  type ExtensionAPI,
  getAgentDir,
  SessionManager,
} from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.registerCommand("delegate", {
    async handler(text, { cwd }) {
      const [shim, ...prompts]: string[] = JSON.parse(text);
      const resourceLoader = new DefaultResourceLoader({
        cwd,
        agentDir: getAgentDir(),
        additionalExtensionPaths: [shim],
      });
      await resourceLoader.reload();
      const { session } = await createAgentSession({
        cwd,
        resourceLoader,
        sessionManager: SessionManager.inMemory(cwd),
      });
      for (const prompt of prompts) await session.prompt(prompt);
      session.dispose();
    },
  });
}
