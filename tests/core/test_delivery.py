"""The choice of delivery, and of the compaction's source."""

import pytest

from fake_pi import FakePi, held


def snapshot_after(pi, **facts):
    pi.write("alpha")
    pi.load("alpha")
    effects = pi.compact(**facts)
    return pi.last("report")["data"]["snapshot"], [e.how for e in effects if e.type == "send"]


@pytest.mark.parametrize(
    ("settings", "facts", "branch", "sent"),
    [
        ({}, {"phase": "running"}, "steer", []),
        ({}, {"reason": "overflow", "willRetry": True}, "steer", []),
        ({}, {"reason": "overflow"}, "defer", []),
        ({}, {"phase": "ended"}, "defer", []),
        ({}, {"phase": "idle"}, "defer", []),
        ({}, {"phase": "running", "queued": True}, "steer", []),
        ({}, {"phase": "ended", "queued": True}, "defer", []),
        ({}, {"phase": "preparing"}, "steer", []),
        ({"guard": False}, {"phase": "running"}, "steer", ["steer"]),
        ({"guard": False}, {"phase": "running", "queued": True}, "defer", []),
        ({"guard": False, "integration": "immediate"}, {}, "immediate", ["append"]),
        ({"integration": "defer"}, {"phase": "running"}, "steer", []),
        ({"integration": "off"}, {"phase": "running"}, "steer", []),
        ({"integration": "immediate"}, {}, "immediate", []),
        ({"integration": "immediate", "mode": "print"}, {}, "defer", []),
        ({"integration": "immediate", "mode": "json"}, {}, "defer", []),
        ({"enabled": False}, {"phase": "running"}, "skip", []),
        ({}, {"keep": 2}, "skip", []),
        ({"reinjectOnManualCompaction": False}, {"reason": "manual", "phase": "idle"}, "skip", []),
        ({}, {"reason": "manual", "phase": "running"}, "defer", []),
    ],
)
def test_the_delivery_table(settings, facts, branch, sent):
    pi = FakePi(**settings)
    snapshot, sends = snapshot_after(pi, **facts)
    assert (snapshot["deliveryBranch"], sends) == (branch, sent)
    entries = [entry for entry in pi.stored("restore") if entry["type"] == "custom"]
    assert len(entries) == (branch in ("steer", "immediate") and not sent)


@pytest.mark.parametrize(
    ("integration", "commands", "facts", "source", "inferred"),
    [
        ("auto", ["auto-compact"], {"reason": "threshold"}, "auto", False),
        ("auto", ["review"], {"reason": "manual"}, "manual", False),
        ("auto", ["smart-compaction:1"], {"reason": "manual"}, "auto", True),
        ("auto", [], {"reason": "manual", "fromExtension": True}, "auto", True),
        ("off", ["auto-compact"], {"reason": "manual", "fromExtension": True}, "manual", False),
    ],
)
def test_the_source(integration, commands, facts, source, inferred):
    pi = FakePi(integration=integration)
    pi.commands = commands
    snapshot, _ = snapshot_after(pi, **facts)
    assert (snapshot["compactionSource"], snapshot["sourceInferred"]) == (source, inferred)


@pytest.mark.parametrize(
    ("integration", "own", "hints"), [("auto", True, 1), ("auto", False, 0), ("off", True, 0)]
)
def test_the_hint(integration, own, hints):
    pi = FakePi(integration=integration)
    pi.commands, pi.disk.compaction = ["auto-compact"], {"enabled": own}
    pi.refresh()
    pi.restart()
    pi.refresh()
    assert len(pi.notices) == hints


@pytest.mark.parametrize("release", [FakePi.compact, lambda pi: pi.command("on")])
def test_the_hold_after_compact_survives_a_restart_and_ends(release):
    pi = FakePi(reinjectOnManualCompaction=False)
    snapshot_after(pi, reason="manual")
    pi.restart()
    assert held(pi.prompt(), "alpha") == 0
    release(pi)
    assert held(pi.prompt(), "alpha") == 1


@pytest.mark.parametrize(
    ("mode", "reason", "phase", "facts", "cancelled"),
    [
        ("print", "threshold", "ended", {}, True),
        ("json", "overflow", "ended", {}, True),
        ("print", "overflow", "ended", {"willRetry": True}, False),
        ("print", "threshold", "ended", {"queued": True}, False),
        ("print", "threshold", "running", {}, False),
        ("print", "threshold", "idle", {}, False),
        ("print", "manual", "ended", {}, False),
        ("rpc", "threshold", "ended", {}, False),
        ("tui", "threshold", "ended", {}, False),
    ],
)
def test_only_the_compaction_after_a_batch_jobs_last_answer_is_postponed(
    mode, reason, phase, facts, cancelled
):
    for opted_in in (True, False):
        pi = FakePi(mode=mode, enabled=False, postponeFinalCompaction=opted_in)
        effects = pi.announce("session_before_compact", reason, phase, **facts)
        assert any(e.type == "cancel_compaction" for e in effects) == (cancelled and opted_in)


def test_in_the_terminal_a_compaction_speaks_only_through_its_entry():
    pi = FakePi(mode="tui", debug=True)
    pi.write("alpha")
    pi.load("alpha")
    pi.disk.ours["guard"] = "maybe"
    pi.compact(phase="running")
    assert not pi.notices
    assert "\nskill-reinject [session_compact]" in pi.last("report")["data"]["text"]
    assert pi.last("restore")["data"]["title"] == "1 skill restored"
    pi.request()
    assert "skillReinject.guard" in pi.notices[0]
