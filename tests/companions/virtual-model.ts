// A model that routes to the one named "small" if the last prompt asks for it, and logs what it read.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.registerVirtualModel({
    provider: "virtual",
    id: "front",
    name: "Front",
    route({ messages }, ctx) {
      const prompt = JSON.stringify(messages.findLast((message) => message.role === "user"));
      appendFileSync(join(ctx.cwd, "routed.log"), `${prompt}\n`);
      const model = ctx.modelRegistry.find("sandbox", prompt.includes("Use the small one") ? "small" : "scripted");
      if (!model) throw new Error("the sandbox has no model");
      return { model, thinkingLevel: "off" };
    },
  });
}
