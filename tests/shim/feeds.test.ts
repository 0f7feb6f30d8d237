import assert from "node:assert/strict";
import { test } from "node:test";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { CHECKPOINT, READ, SESSION_WIDE } from "../../extension_shim/names.ts";
import { lastCheckpoint } from "../../extension_shim/session/branch.ts";
import { ContextFeed } from "../../extension_shim/session/context-feed.ts";
import { EntryFeed } from "../../extension_shim/session/entries.ts";
import { answer, result, user } from "./samples.ts";

function batches(feed) {
  assert.ok(feed.readOn());
  const all = [feed.takeBatch()];
  while (feed.hasMore) all.push(feed.takeBatch());
  return all;
}

test("a request is described by what is new, and a moved message by its old index", () => {
  const feed = new ContextFeed();
  feed.next([user("One."), answer(2)]);
  const grown = feed.next([user("One."), answer(2), user("Two.")]);
  assert.deepEqual([grown.keep, grown.add.map((message) => message.parts)], [2, [["Two."]]]);
  assert.deepEqual(feed.next([user("Two.")]), { keep: 0, add: [2] });
});

test("entries go in order, in bounded batches, with findings first and without results", () => {
  const sessions = SessionManager.inMemory();
  const ids = Array.from({ length: 5 }, () => sessions.appendMessage(result("x".repeat(1_000_000))));
  sessions.appendCustomEntry(READ, { source: ids[0] });
  const feed = new EntryFeed(sessions);
  const all = batches(feed);
  const shape = all.map(({ entries, findings }) => `${entries.length}+${findings.length}`);
  assert.deepEqual(shape, ["2+1", "2+0", "2+0"]);
  const sentIds = all.flatMap(({ entries }) => entries.map((entry) => entry.id));
  assert.deepEqual(sentIds.slice(0, -1), ids);
  assert.ok(JSON.stringify(all).length < 5_000);
  assert.equal(feed.results([ids[0]])[ids[0]].length, 1_000_000);
  sessions.appendMessage(result("A new one goes whole."));
  assert.equal(batches(feed)[0].entries[0].message.content, "A new one goes whole.");
});

test("an override comes once, from any branch, and a move to another branch is noticed", () => {
  const sessions = SessionManager.inMemory();
  const first = sessions.appendMessage(user("One."));
  sessions.appendCustomEntry(SESSION_WIDE[0], {});
  sessions.branch(first);
  sessions.appendMessage(user("Two."));
  const feed = new EntryFeed(sessions);
  assert.equal(batches(feed)[0].sessionWide.length, 1);
  assert.equal(batches(feed)[0].sessionWide.length, 0);
  sessions.branch(first);
  assert.equal(feed.readOn(), false);
});

test("a checkpoint counts only if the entry that it reaches to is on the branch", () => {
  const sessions = SessionManager.inMemory();
  const through = sessions.appendMessage(user("One."));
  sessions.appendCustomEntry(CHECKPOINT, { through });
  assert.deepEqual(lastCheckpoint(sessions), { through });
  sessions.appendCustomEntry(CHECKPOINT, { through: "elsewhere" });
  assert.equal(lastCheckpoint(sessions), null);
});

test("an answer carries its size, or whether Pi takes its error for an overflow", () => {
  const sessions = SessionManager.inMemory();
  const usage = { input: 1, cacheRead: 20, cacheWrite: 300 };
  sessions.appendMessage(answer(1, { usage }));
  sessions.appendMessage(answer(2, { usage, stopReason: "error", errorMessage: "prompt is too long" }));
  const [taken, refused] = batches(new EntryFeed(sessions))[0].entries;
  assert.deepEqual([taken.message.inputTokens, refused.message.isOverflow], [321, true]);
});
