// The other ways in which extensions load skills, and commands for what RPC mode does not offer.
import { readFileSync } from "node:fs";
import { type ExtensionAPI, stripFrontmatter } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  const pathOf = (name: string) => pi.getCommands().find((c) => c.name === `skill:${name}`)?.sourceInfo.path ?? "";
  const bodyOf = (name: string) => stripFrontmatter(readFileSync(pathOf(name), "utf8"));
  const said = (text: string) => ({ content: [{ type: "text" as const, text }], details: {} });
  const common = {
    label: "Load",
    description: "Load",
    parameters: { type: "object", properties: { name: { type: "string" } } },
  };

  pi.registerTool({ ...common, name: "playbook", execute: async (_id, { name }) => said(bodyOf(name)) });
  pi.registerTool({
    ...common,
    name: "script",
    async execute(_id, { name }, _signal, _update, ctx) {
      await ctx.executeTool("bash", { command: `cat '${pathOf(name)}'` });
      return said("The script ran.");
    },
  });
  pi.registerCommand("bundle", {
    async handler(names) {
      const blocks = names
        .split(" ")
        .map((name) => `<skill name="${name}" location="${pathOf(name)}">\n${bodyOf(name)}\n</skill>`);
      pi.sendMessage({ customType: "bundle", content: `Use these.\n${blocks.join("\n\n")}`, display: true });
    },
  });
  pi.registerCommand("go-to", { handler: async (id, ctx) => void (await ctx.navigateTree(id)) });
  pi.registerCommand("do-reload", { handler: (_text, ctx) => ctx.reload() });
}
