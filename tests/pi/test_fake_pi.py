"""The in-memory Pi of the core's tests does what the real one does."""

import pytest

from fake_pi import FakePi
from harness.model import Answer
from harness.sandbox import last_word, step
from support import ask

PIS_OWN = ("message", "compaction")
ROLES = {"compactionSummary": "user", "custom": "user", "toolResult": "tool"}


def outline(entries):
    """The entries that both keep, each with what the core reads from it."""
    return [
        (
            entry["type"],
            entry.get("customType"),
            entry.get("message", {}).get("role"),
            entry.get("message", {}).get("stopReason"),
        )
        for entry in entries
        if ("customType" in entry or entry["type"] in PIS_OWN)
        and entry.get("message", {}).get("role") != "system"
    ]


def places(roles, texts):
    """Each message's role, and whether it holds a restore."""
    pairs = zip(roles, texts, strict=True)
    return [(ROLES.get(role, role), "Skills restored" in text) for role, text in pairs]


@pytest.mark.parametrize("guard", [True, False])
@pytest.mark.parametrize("when", ["in mid-run", "after the run"])
def test_the_same_entries_are_stored_and_the_restore_has_the_same_place(newest, guard, when):
    newest.configure(enabled=True, guard=guard)
    newest.add_skill("alpha")
    real, fake = newest.start(), FakePi(guard=guard)
    real.slash("/sr")
    fake.write("alpha")
    fake.begin(fake.block("alpha"))
    fake.tool("bash", "(no output)", command="true")
    if when == "in mid-run":
        request = ask(newest, real, "/skill:alpha", step(), step(full=True), Answer())
        fake.run_tool("bash", "(no output)", command="true")
        fake.announce("session_before_compact", "threshold", "running")
        fake.compact(keep=2, phase="running")
        texts = fake.request()
        fake.say("Done.")
    else:
        ask(newest, real, "/skill:alpha", step(), last_word(full=True))
        request = ask(newest, real, "And then?")
        fake.say("Done.")
        fake.announce("session_before_compact", "threshold", "ended")
        fake.compact(keep=1)
        texts = fake.prompt("And then?")
    assert outline(fake.branch) == outline(newest.entries())
    assert places(fake.roles, texts) == places(request.roles[1:], request.texts[1:])
