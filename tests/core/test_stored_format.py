"""What users have stored opens whole. The fixture is never rewritten; a new format adds another."""

import json
from pathlib import Path

import pytest

from fake_pi import FakePi, held
from skill_reinject import stored

FIXTURES = Path(__file__).parents[1] / "fixtures"


def opened(version, pi, release="its own"):
    lines = (FIXTURES / f"format-{version}.jsonl").read_bytes().splitlines()
    pi.branch = [json.loads(line) for line in lines[1:]]
    if release == "a later one":
        for checkpoint in pi.stored("checkpoint"):
            checkpoint["data"]["release"] = "0"
    session_wide = (stored.Override.custom_type, stored.LearnedLimit.custom_type)
    # These sessions report no usage, so the reserve is a limit too.
    pi.disk.compaction = {}
    pi.session_wide = [entry for entry in pi.branch if entry.get("customType") in session_wide]
    return {entry["customType"] for entry in pi.branch if "customType" in entry}


def listed(pi):
    table = pi.command("list").partition("\ntotal: ")[0]
    return [" ".join(row.split()) for row in table.splitlines()[1:]]


def test_format_1():
    pi = FakePi(enabled=False, maxTokens=300)
    for name in ("alpha", "beta", "gamma"):
        pi.write(name)
    pi.write("large", "Rule. " * 300)
    pi.write("stranger", folder="/project", register=False)
    assert len(opened(1, pi)) == 6

    request = pi.request(prune=3)
    sent = pi.parts[pi.roles.index("user")][0]
    assert all(
        line in sent for part in pi.last("guard")["data"]["parts"] for line in part.split("\n")
    )
    assert [held(request, name) for name in ("alpha", "beta", "gamma", "large")] == [1, 1, 0, 0]
    assert pi.notices == []
    status = pi.command("")
    assert "enabled: on (session)" in status and "delivery: defer" in status
    assert listed(pi) == [
        "alpha /skill 8 in context, pinned",
        "stranger read 10 left out, only read",
        "beta read 8 in context",
        "large /skill 456 left out",
    ]
    assert pi.session.branch.state.shown["/skills/beta/SKILL.md"].listed == ("hosts.md",)
    pi.command("off")
    # In format 1, a stored message outlasts `off`.
    assert held(pi.request(), "alpha") == 1


def pi_of_format_2():
    pi = FakePi(enabled=False)
    for name in ("once", "anchored", "late"):
        pi.write(name)
    pi.write("filled", "Work on $1.")
    pi.write("glanced", "\n".join(f"Rule {number}." for number in range(100)))
    pi.disk.save("/project/plan.md", "End of plan.")
    return pi


def test_format_2():
    pi = pi_of_format_2()
    del pi.registered["late"]
    assert len(opened(2, pi)) == 9
    pi.clock.now += 10**6
    request = pi.request()
    names = ("once", "anchored", "late", "filled", "glanced", "plan")
    assert [held(request, name) for name in names] == [0, 1, 1, 1, 0, 1]
    assert "Work on T-42." in request[0] and "its job is finished" in request[0]
    assert pi.notices == [] and pi.session.branch.state.glances["/skills/glanced/SKILL.md"]
    assert listed(pi) == [
        "plan.md pin 3 in context, pinned",
        "filled /skill 10 in context",
        "late read 8 in context",
        "anchored read 10 in context",
        "once read 8 finished",
    ]
    assert "of a budget of about 500\nThe model refused" in pi.command("list")


def test_a_ceiling_of_format_2_ends_like_any_other():
    pi = pi_of_format_2()
    opened(2, pi)
    pi.say("Done.", inputTokens=pi.last("ceiling")["data"]["tokens"])
    pi.refresh()
    assert "The model refused" not in pi.command("list")


def pi_of_format_3():
    pi = FakePi(enabled=False)
    pi.write("alpha", "See memo.md.")
    for name in ("once", "carried"):
        pi.write(name)
    pi.disk.save("/skills/alpha/memo.md", "End of memo.")
    pi.disk.save("/project/plan.md", "End of plan.")
    return pi


@pytest.mark.parametrize("release", ["its own", "a later one"])
def test_format_3(release):
    pi = pi_of_format_3()
    assert len(opened(3, pi, release)) == 12
    pi.clock.now += 10**6
    request = pi.request()
    names = ("alpha", "memo", "plan", "once", "carried")
    assert [held(request, name) for name in names] == [1, 1, 1, 0, 1]
    assert "/skills/alpha/data.json" in request[0] and pi.notices == []
    assert listed(pi) == [
        "alpha /skill 9 in context",
        "memo.md read 3 in context",
        "once read 8 finished",
        "plan.md handoff 3 in context, pinned",
        "carried handoff 9 in context",
    ]
    pi.say("Done.")
    assert "of a budget of about 32,000" in pi.command("list")


@pytest.mark.parametrize("release", ["its own", "a later one"])
def test_format_4(release):
    pi = pi_of_format_3()
    pi.write("gone")
    pi.disk.save("/project/notes.md", "End of notes.")
    pi.disk.save("/project/plan.md", "- [x] One.\n- [ ] Two.\nEnd of plan.")
    assert len(opened(4, pi, release)) == 13
    pi.clock.now += 10**6
    request = pi.request()
    names = ("alpha", "memo", "plan", "notes", "carried", "once", "gone")
    assert [held(request, name) for name in names] == [1, 1, 1, 1, 1, 0, 0]
    assert "/skills/alpha/data.json" in request[0] and pi.notices == []
    assert pi.session.branch.state.glances["/skills/glanced/SKILL.md"]
    assert listed(pi) == [
        "plan.md write 9 in context, the plan, 1 of 2 done",
        "once read 8 finished",
        "alpha /skill 9 in context",
        "memo.md read 3 in context",
        "carried handoff 9 in context",
        "notes.md handoff 4 in context, pinned",
    ]
    assert "The model refused a request of about 398 tokens" in pi.command("list")
