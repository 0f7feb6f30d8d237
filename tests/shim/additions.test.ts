import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { textOf } from "../../extension_shim/messages.ts";
import { RESTORE, SEEN, TEXT } from "../../extension_shim/names.ts";
import { startOf, withAdditions } from "../../extension_shim/session/additions.ts";
import { missingFrom } from "../../extension_shim/session/payload.ts";
import { storedAdditions } from "../../extension_shim/session/without-sidecar.ts";
import { answer, result, summary, user } from "./samples.ts";

const IN_FRONT = "ours\n\n(End of the added text. The user's own message follows.)";

function sent(request, stored = request, isOwnSummary = false) {
  const start = startOf(request, stored, () => isOwnSummary);
  return withAdditions(request, [{ message: start.message, text: "ours" }], start).map(textOf);
}

function storeRestore(sessions, text, more = {}, storedText = text, part = {}) {
  const digest = createHash("sha256").update(text).digest("hex").slice(0, 16);
  sessions.appendCustomEntry(TEXT, { v: 5, digest, text: storedText });
  const parts = [{ digest, role: "skill", opening: "<", closing: ">", note: "", ...part }];
  const audience = { provider: "local", filters: ["known"] };
  const restore = { v: 5, number: 0, firstLine: "Lead.", parts, leastWindow: 100, audience };
  sessions.appendCustomEntry(RESTORE, { ...restore, ...more });
}

function withoutSidecar(sessions, filter = "known", name = "mask") {
  const request = [user("One.", 1), answer(2), user("Two.", 3)];
  return storedAdditions(
    sessions,
    request,
    { first: 0, message: 0 },
    { model: "local/a", window: 100, filters: [{ id: filter, name }], projectId: "here" },
  ).additions;
}

test("text for the start follows the summary, or else leads the first prompt", () => {
  assert.equal(sent([summary(), user("Go.")])[0][1], "ours");
  assert.deepEqual(sent([user("Go."), answer(2)]), [[IN_FRONT, "Go."], ["Done."]]);
});

test("with no message of the user's, the text is the first turn", () => {
  assert.deepEqual(sent([answer(2), result("Output.")]), [["ours"], ["Done."], ["Output."]]);
});

test("a message of ours leaves the request", () => {
  const ours = { role: "custom", customType: RESTORE, content: "old", timestamp: 1 };
  assert.deepEqual(sent([ours, user("Go.")]), [[IN_FRONT, "Go."]]);
});

test("only what stands in for an extension's own summary is kept free of our text", () => {
  const [standIn, prompt] = [user("Ticket.", 7), user("Go.", 9)];
  assert.deepEqual(sent([standIn, prompt], [summary(), prompt], true), [["Ticket."], [IN_FRONT, "Go."]]);
  assert.deepEqual(sent([standIn, answer(8)], [summary(), answer(8)], true), [["Ticket."], ["ours"], ["Done."]]);
  assert.deepEqual(sent([standIn, prompt], [summary(), prompt], false), [[IN_FRONT, "Ticket."], ["Go."]]);
  assert.equal(sent([summary(), prompt], [summary(), prompt], true)[0][1], "ours");
});

test("without the sidecar, a restore keeps its message, and a replacement takes its place", () => {
  const sessions = SessionManager.inMemory();
  storeRestore(sessions, "first");
  sessions.appendCustomEntry(SEEN, { v: 5, anchors: { 0: ["user", 3, ""] } });
  storeRestore(sessions, "second");
  assert.deepEqual(withoutSidecar(sessions), [{ message: 2, beforeSummary: "", text: "Lead.\n\n<second>" }]);
});

test("without the sidecar, nothing goes that is damaged, too large, old or unsafe", () => {
  const texts = (more, storedText, filter) => {
    const sessions = SessionManager.inMemory();
    storeRestore(sessions, "rules", more, storedText);
    return withoutSidecar(sessions, filter).filter(({ text }) => text.includes("rule")).length;
  };
  const found = [texts({}), texts({}, "rule"), texts({ leastWindow: 200 }), texts({ v: 3 }), texts({}, "rules", "new")];
  assert.deepEqual(found, [1, 0, 0, 0, 0]);
  assert.equal(texts({ audience: { provider: "cloud", filters: ["known"] } }), 0);
  assert.equal(texts({ audience: null }, "rules", "new"), 1);
});

test("without the sidecar, a document goes only to the provider that has had it", () => {
  const sentOf = (part) => {
    const sessions = SessionManager.inMemory();
    const audience = { provider: "local", filters: [], trusted: ["known"] };
    storeRestore(sessions, "plan", { audience, leadIn: "Restored: it." }, "plan", { heading: "Restored", ...part });
    return withoutSidecar(sessions).map(({ text }) => text);
  };
  assert.deepEqual(sentOf({ role: "document", hadBy: "local" }), ["Lead.\nRestored: it.\n\n<plan>"]);
  assert.deepEqual(sentOf({ role: "document", hadBy: "cloud" }), []);
  assert.deepEqual(sentOf({ role: "document" }), []);
  assert.equal(sentOf({ role: "skill" }).length, 1);
});

test("without the sidecar, what an earlier release should not have stored stays at home", () => {
  const countOf = (more, part, filterName) => {
    const sessions = SessionManager.inMemory();
    storeRestore(
      sessions,
      "text",
      { audience: { provider: "local", filters: [], trusted: ["known"] }, ...more },
      "text",
      part,
    );
    return withoutSidecar(sessions, "known", filterName).length;
  };
  assert.equal(countOf({}, { role: "reference" }), 0);
  assert.equal(countOf({}, { role: "reference", digest: "", reason: "filtered", note: "Read all." }), 0);
  assert.equal(countOf({}, { role: "file" }), 1);
  assert.equal(countOf({}, {}, "/a/.pi/extensions/index.ts"), 0);
  assert.equal(countOf({ project: "here" }, {}, "/a/.pi/extensions/index.ts"), 1);
  const aboutAPin = { role: "file", digest: "", reason: "no room", note: "Read .env." };
  assert.equal(countOf({ project: "here" }, aboutAPin), 1);
  assert.equal(countOf({ project: "elsewhere" }, aboutAPin), 0);
});

test("a payload is searched in its strings, and its bytes are never spelled out", () => {
  const image = Object.assign(new Uint8Array(9), { toJSON: assert.fail, caption: "two" });
  const payload = { messages: [{ content: [{ image }, { text: 'a "one" b' }] }] };
  assert.deepEqual(missingFrom(payload, ['"one"', "two"]), ["two"]);
});
