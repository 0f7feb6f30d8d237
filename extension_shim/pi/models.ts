// How Pi names a model, and marks a router's.
import type { Api, Model } from "@earendil-works/pi-ai";

export function keyOf(model: Model<Api>): string {
  return `${model.provider}/${model.id}`;
}

export function isVirtual(model: Model<Api>): boolean {
  return model.api === "pi-virtual";
}
