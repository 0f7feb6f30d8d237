import assert from "node:assert/strict";
import { test } from "node:test";
import { textOf } from "../../extension_shim/messages.ts";
import { fromMessage, toMessage } from "../../extension_shim/restores.ts";
import { additionsWithoutSidecar, withAdditions } from "../../extension_shim/session/additions.ts";
import { answer, result, summary, user } from "./samples.ts";

function sent(request, place, afterAnswer = 0) {
  return withAdditions(request, [{ place, afterAnswer, texts: ["ours"] }]).map(textOf);
}

function restore(window, ...texts) {
  return { parts: texts.map((text) => ({ kind: "skill", text })), place: "start", afterAnswer: 0, window };
}

test("text for the start follows the summary, or else leads the first prompt", () => {
  assert.equal(sent([summary(), user("Go.")], "start")[0][1], "ours");
  assert.deepEqual(sent([user("Go."), answer(2)], "start"), [["ours", "Go."], ["Done."]]);
});

test("text for a prompt stays in that prompt as the request grows", () => {
  const request = [user("One."), answer(2), user("Two.")];
  const longer = [...request, answer(4), user("Three.")];
  assert.deepEqual(sent(request, "prompt", 2)[2], ["ours", "Two."]);
  assert.deepEqual(sent(longer, "prompt", 2).slice(0, 3), sent(request, "prompt", 2));
});

test("with no message of the user's, the text is the first turn", () => {
  assert.deepEqual(sent([answer(2), result("Output.")], "start"), [["ours"], ["Done."], ["Output."]]);
});

test("a message of ours leaves the request", () => {
  const ours = { role: "custom", ...toMessage(restore(0, "old")), timestamp: 1 };
  assert.deepEqual(sent([ours, user("Go.")], "start"), [["ours", "Go."]]);
});

test("without the sidecar, no text goes twice, and none that was planned for a larger window", () => {
  const restores = [restore(200, "large"), restore(100, "a"), restore(100, "a", "b")];
  const texts = additionsWithoutSidecar(restores, 100).map((addition) => addition.texts);
  assert.deepEqual(texts, [["a"], ["b"]]);
});

test("a message of format 2 is split by its lengths", () => {
  const details = { window: 9, blocks: [{ label: "a" }], lengths: [2, 4, 1] };
  const { parts } = fromMessage({ content: "🙂\n\na\n\nb\n\nc", details });
  const found = parts.map(({ kind, text }) => `${kind}:${text}`);
  assert.deepEqual(found, ["note:🙂", "skill:a\n\nb", "note:c"]);
});
