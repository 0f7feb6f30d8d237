// A model that only routes to the scripted one.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.registerVirtualModel({
    provider: "virtual",
    id: "front",
    name: "Front",
    route(_request, ctx) {
      const model = ctx.modelRegistry.find("sandbox", "scripted");
      if (!model) throw new Error("the sandbox has no model");
      return { model, thinkingLevel: "off" };
    },
  });
}
