// Reads sessions as JSON from the standard input, and prints what the shim would add to the last
// request of each while the sidecar is down. test_same_rules.py compares that with the sidecar.
import { json } from "node:stream/consumers";
import { storedAdditions } from "../../extension_shim/session/without-sidecar.ts";

function additionsIn({ entries, request, start, recipient }) {
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  const manager = { getLeafEntry: () => entries.at(-1), getEntry: (id) => byId.get(id) };
  return storedAdditions(manager, request, start, recipient).additions;
}

console.log(JSON.stringify((await json(process.stdin)).map(additionsIn)));
