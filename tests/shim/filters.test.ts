import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { filtersOf } from "../../extension_shim/pi/filters.ts";
import { agentSessions } from "../../extension_shim/pi/patches.ts";

function filtersIn(session) {
  const manager = {};
  const plain = { extensionRunner: { extensions: [] }, _customTools: [], getActiveToolNames: () => ["read"] };
  agentSessions().set(manager, { ...plain, ...session });
  return filtersOf(manager);
}

function filterIds(session) {
  return filtersIn(session).map((filter) => filter.id);
}

function namesBeside(activeTools, ...descriptions) {
  const tools = new Map([["safe_read", {}]]);
  const extensions = descriptions.map((more) => ({ handlers: new Map(), tools, resolvedPath: "/x.ts", ...more }));
  const session = { extensionRunner: { extensions }, getActiveToolNames: () => activeTools };
  return filtersIn(session).map((filter) => filter.name);
}

test("an extension's own tool makes it a filter only while read is switched off", () => {
  assert.deepEqual(namesBeside(["read", "safe_read"], {}), []);
  assert.deepEqual(namesBeside(["bash"], {}), []);
  assert.deepEqual(namesBeside(["bash", "safe_read"], {}), ["x"]);
});

test("a name tells two extensions apart, since trust goes by it", () => {
  const inPackage = (baseDir) => ({ sourceInfo: { origin: "package", baseDir } });
  const descriptions = [
    { resolvedPath: "/redactor/src/index.ts" },
    inPackage("/node_modules/agents"),
    inPackage("/node_modules/@other/agents"),
  ];
  assert.deepEqual(namesBeside(["safe_read"], ...descriptions), ["redactor", "agents", "@other/agents"]);
});

test("an extension in a project's own folder goes by its path", () => {
  const paths = ["/a/.pi/extensions/index.ts", "/b/.pi/extensions/mask.ts", join(getAgentDir(), "extensions/mask.ts")];
  const names = namesBeside(["safe_read"], ...paths.map((resolvedPath) => ({ resolvedPath })));
  assert.deepEqual(names, [paths[0], paths[1], "mask"]);
});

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
