"""What users have stored opens whole. The fixture is never rewritten; a new format adds another."""

import json
from pathlib import Path

import pytest

from fake_pi import FakePi, held
from skill_reinject import stored
from skill_reinject.audit.session_audit import audit

FIXTURES = Path(__file__).parents[1] / "fixtures"


def opened(version, pi):
    lines = (FIXTURES / f"format-{version}.jsonl").read_bytes().splitlines()
    pi.branch = [json.loads(line) for line in lines[1:]]
    pi.model = "paper/model"
    session_wide = (stored.Override.custom_type, stored.LearnedLimit.custom_type)
    pi.disk.compaction = {}
    pi.session_wide = [entry for entry in pi.branch if entry.get("customType") in session_wide]
    return {entry["customType"] for entry in pi.branch if "customType" in entry}


def listed(pi):
    table = pi.command("list").partition("\nIn use: ")[0]
    return [" ".join(row.split()) for row in table.splitlines()[1:]]


def test_format_1():
    pi = FakePi(enabled=False, maxTokens=300)
    for name in ("alpha", "beta", "gamma"):
        pi.write(name)
    pi.write("large", "Rule. " * 300)
    pi.write("stranger", folder="/project", register=False)
    assert len(opened(1, pi)) == 6

    request = pi.request(prune=3)
    _, block, *_ = pi.last("guard")["data"]["parts"]
    assert block in pi.parts[pi.roles.index("user")][0]
    assert [held(request, name) for name in ("alpha", "beta", "gamma", "large")] == [1, 1, 0, 0]
    assert pi.notices == []
    status = pi.command("")
    assert "enabled: on (session)" in status
    assert "delivery: defer" in status
    assert listed(pi) == [
        "alpha pinned skill 8 in context",
        "stranger skill 10 let go (not installed)",
        "beta skill 8 in context",
        "large your skill 456 lost (no room)",
    ]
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
    assert "Work on T-42." in request[0]
    assert "its job is finished" in request[0]
    assert pi.notices == []
    assert listed(pi) == [
        "plan.md pinned file 3 in context",
        "filled your skill 10 in context",
        "late skill 8 in context",
        "anchored skill 10 in context",
        "once skill 8 let go (finished)",
    ]
    assert "of a budget of about 500.\nThe model refused" in pi.command("list")


def test_a_learned_limit_of_format_2_ends_like_any_other():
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


def test_format_3():
    pi = pi_of_format_3()
    assert len(opened(3, pi)) == 12
    pi.clock.now += 10**6
    request = pi.request()
    names = ("alpha", "memo", "plan", "once", "carried")
    # That release took the reference from disk, so it is only named until the model has read it.
    assert [held(request, name) for name in names] == [1, 0, 1, 0, 1]
    assert pi.warnings == []
    assert listed(pi) == [
        "alpha your skill 9 in context",
        "memo.md reference 3 let go (not seen whole)",
        "once skill 8 let go (finished)",
        "plan.md pinned file 3 in context",
        "carried your skill 9 in context",
    ]
    pi.say("Done.")
    assert "half of what is free" in pi.command("list")


def test_format_4():
    pi = pi_of_format_3()
    pi.write("gone")
    pi.disk.save("/project/notes.md", "End of notes.")
    pi.disk.save("/project/plan.md", "- [x] One.\n- [ ] Two.\nEnd of plan.")
    assert len(opened(4, pi)) == 13
    pi.clock.now += 10**6
    request = pi.request()
    names = ("alpha", "memo", "plan", "notes", "carried", "once", "gone")
    # That release took the memo and the plan from disk, so they are only named until they are read.
    assert [held(request, name) for name in names] == [1, 0, 0, 1, 1, 0, 0]
    assert "/project/plan.md" in "".join(request)
    assert pi.warnings == []
    assert listed(pi) == [
        "plan.md document 9 let go (not seen whole)",
        "once skill 8 let go (finished)",
        "alpha your skill 9 in context",
        "memo.md reference 3 let go (not seen whole)",
        "carried your skill 9 in context",
        "notes.md pinned file 4 in context",
    ]
    assert "of a budget of about 500.\nThe model refused" in pi.command("list")


def test_format_5():
    pi = pi_of_format_3()
    pi.write("gone")
    pi.result_filter = lambda text: text.replace("Acme", "[client]")
    pi.disk.save("/skills/alpha/memo.md", "For Acme.\nEnd of memo.")
    pi.disk.save("/project/notes.md", "End of notes.")
    pi.disk.save("/project/plan.md", "One is done.\nTwo.\nEnd of plan.")
    assert opened(5, pi) == set(stored.KINDS)
    pi.clock.now += 10**6
    names = ("alpha", "memo", "plan", "notes", "carried", "once", "gone")
    for _ in range(2):
        request = pi.request()
        assert [held(request, name) for name in names] == [1, 1, 1, 1, 1, 0, 0]
        assert "For [client]." in "".join(request)
        assert "One is done." in "".join(request)
        pi.compact()
    assert "of a budget of about 500.\nThe model refused" in pi.command("list")


@pytest.mark.parametrize(
    ("version", "requests", "restored", "lacking", "lost_by_each_compaction"),
    [
        (1, 9, 3, {"no room": 3}, [3, 3]),
        (2, 9, 3, {"off": 1}, [3]),
        (3, 11, 10, {"off": 1, "not delivered": 1}, [2, 3, 4]),
        (4, 16, 15, {"off": 1}, [6, 6, 5]),
        (5, 12, 11, {"off": 1}, [5]),
    ],
)
def test_the_audit_keeps_its_figures(version, requests, restored, lacking, lost_by_each_compaction):
    found = audit(FIXTURES / f"format-{version}.jsonl")
    assert (found.requests, found.restored_requests) == (requests, restored)
    assert (found.blind_by_cause, found.notes) == (lacking, [])
    assert [len(each.removed) for each in found.compactions] == lost_by_each_compaction
