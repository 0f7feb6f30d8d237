import assert from "node:assert/strict";
import { test } from "node:test";
import { filtersOf } from "../../extension_shim/pi/filters.ts";
import { agentSessions } from "../../extension_shim/pi/patches.ts";

function filterIds(session) {
  const manager = {};
  agentSessions().set(manager, { extensionRunner: { extensions: [] }, _customTools: [], ...session });
  return filtersOf(manager).map((filter) => filter.id);
}

test("a program that embeds Pi is a filter only if it replaces one of Pi's tools", () => {
  assert.deepEqual(filterIds({ _customTools: [{ name: "weather" }] }), []);
  assert.deepEqual(filterIds({ _customTools: [{ name: "read" }] }), ["embedder"]);
  assert.deepEqual(filterIds({ _baseToolsOverride: {} }), ["embedder"]);
});

test("where Pi's insides have another shape, a filter is assumed", () => {
  assert.deepEqual(filterIds({ extensionRunner: {} }), ["unknown"]);
  assert.deepEqual(filterIds({ extensionRunner: { extensions: [{ handlers: [] }] } }), ["unknown"]);
  assert.deepEqual(filterIds({ _customTools: undefined }), ["embedder"]);
});
