import assert from "node:assert/strict";
import { test } from "node:test";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { READ, SESSION_WIDE } from "../../extension_shim/names.ts";
import { ContextFeed } from "../../extension_shim/session/context-feed.ts";
import { EntryFeed } from "../../extension_shim/session/entries.ts";
import { Suspects } from "../../extension_shim/session/suspects.ts";
import { answer, result, user } from "./samples.ts";

function batches(feed) {
  assert.ok(feed.readOn());
  const all = [feed.takeBatch()];
  while (feed.hasMore) all.push(feed.takeBatch());
  return all.map((batch) => batch.fields);
}

test("a request is described by what is new, and a moved message by its old index", () => {
  const feed = new ContextFeed();
  feed.next([user("One."), answer(2)]);
  const grown = feed.next([user("One."), answer(2), user("Two.")]);
  assert.deepEqual([grown.keep, grown.add.map((message) => message.parts)], [2, [["Two."]]]);
  assert.deepEqual(feed.next([user("Two.")]), { keep: 0, add: [2] });
});

test("entries go in order and in bounded batches, and those that were judged without their results", () => {
  const sessions = SessionManager.inMemory();
  const ids = Array.from({ length: 5 }, () => sessions.appendMessage(result("x".repeat(1_000_000))));
  const shape = (all) => all.map(({ entries, findings }) => `${entries.length}+${findings.length}`);
  const fresh = batches(new EntryFeed(sessions, new Suspects()));
  assert.deepEqual(shape(fresh), ["2+0", "2+0", "1+0"]);
  assert.deepEqual(
    fresh.flatMap(({ entries }) => entries.map((entry) => entry.id)),
    ids,
  );
  sessions.appendCustomEntry(READ, { source: ids[0] });
  const feed = new EntryFeed(sessions, new Suspects());
  const judged = batches(feed);
  assert.deepEqual(shape(judged), ["5+1"]);
  assert.ok(JSON.stringify(judged).length < 5_000);
  sessions.appendMessage(result("A new one goes whole."));
  assert.equal(batches(feed)[0].entries[0].message.content, "A new one goes whole.");
});

test("before the last compaction but one, only what may have loaded a skill is passed on", () => {
  const sessions = SessionManager.inMemory();
  const calling = (id, path) => answer(1, { content: [{ type: "toolCall", id, arguments: { path, offset: null } }] });
  const add = (message) => sessions.appendMessage(message);
  const compact = () => sessions.appendCompaction("So far.", "", 9);
  // Of a run that has ended, only the final answer is passed on.
  add(user("An old paste."));
  const old = [add(answer(1)), add(user('<skill name="a">')), add(calling("skill", "a/SKILL.md"))];
  old.push(add({ ...result("Rules."), toolCallId: "skill" }));
  // The run is still going on, so a message that steered it is passed on too.
  old.push(add(user("A steer.")));
  for (const message of [calling("call", "a.ts"), result("Code.")]) add(message);
  const found = add(result("A reference."));
  sessions.appendCustomEntry(READ, { source: found });
  const recent = [compact(), add(user("A paste.")), compact()];
  const [{ entries }] = batches(new EntryFeed(sessions, new Suspects()));
  assert.deepEqual(
    entries.map((entry) => entry.id),
    [...old, found, ...recent],
  );
});

test("an argument that is null stays null", () => {
  const call = { type: "toolCall", id: "c", name: "read", arguments: { offset: null, edits: [{}] } };
  const [message] = new ContextFeed().next([answer(1, { content: [call] })]).add;
  assert.deepEqual(message.calls[0].arguments, { offset: null, edits: "[{}]" });
});

test("an override comes once, from any branch, and a move to another branch is noticed", () => {
  const sessions = SessionManager.inMemory();
  const first = sessions.appendMessage(user("One."));
  sessions.appendCustomEntry(SESSION_WIDE[0], {});
  sessions.branch(first);
  sessions.appendMessage(user("Two."));
  const feed = new EntryFeed(sessions, new Suspects());
  assert.equal(batches(feed)[0].sessionWide.length, 1);
  assert.equal(batches(feed)[0].sessionWide.length, 0);
  sessions.branch(first);
  assert.equal(feed.readOn(), false);
});

test("an answer carries its size, or whether Pi takes its error for an overflow", () => {
  const sessions = SessionManager.inMemory();
  const usage = { input: 1, cacheRead: 20, cacheWrite: 300 };
  sessions.appendMessage(answer(1, { usage }));
  sessions.appendMessage(answer(2, { usage, stopReason: "error", errorMessage: "prompt is too long" }));
  const [taken, refused] = batches(new EntryFeed(sessions, new Suspects()))[0].entries;
  assert.deepEqual([taken.message.inputTokens, refused.message.isOverflow], [321, true]);
});
