"""Where the work goes: /compact, a handoff and /tree."""

import pytest

from fake_pi import FakePi, held

NAMES = ("pinned", "memo", "plan", "other")


@pytest.fixture
def pi():
    pi = FakePi(reinjectOnManualCompaction=False)
    pi.write("pinned", "See memo.md.")
    pi.write("other")
    pi.disk.save("/skills/pinned/memo.md", "End of memo.")
    pi.disk.save("/project/plan.md", "End of plan.")
    pi.load("other", "pinned")
    pi.tool("read", "End of memo.", path="/skills/pinned/memo.md")
    pi.command("pin pinned plan.md")
    pi.prompt()
    return pi


def copies(request):
    return [held(request, name) for name in NAMES]


@pytest.mark.parametrize("command", ["now", "manual on"])
def test_pins_outlast_the_users_compact_and_either_command_brings_the_rest(pi, command):
    pi.compact(reason="manual", phase="idle")
    assert "Not kept after your /compact: other." in pi.warnings[0]
    assert copies(pi.prompt()) == [1, 1, 1, 0]
    pi.command(command)
    assert copies(pi.prompt()) == [1, 1, 1, 1]
    pi.compact(reason="manual", phase="idle")
    assert copies(pi.prompt()) == [1, 1, 1, command == "manual on"]


def test_a_compaction_that_interrupts_a_run_is_never_the_users(pi):
    pi.command("integration off")
    pi.compact(reason="manual", phase="idle", interruptedRun=True)
    assert copies(pi.prompt()) == [1, 1, 1, 1]


def test_a_handoff_restores_the_pins_and_names_the_rest_until_now(pi):
    pi.disk.ours["enabled"] = False
    pi.command("on")
    pi.hand_over()
    assert "Only named until you run /skill-reinject now: other." in pi.notices[-1]
    (first,) = pi.prompt()
    assert copies([first]) == [1, 1, 1, 0]
    assert pi.footer == "skills on·4"
    assert "Skills carried over from" in first
    assert 'Not included: the skill "other"' in first
    pi.compact()
    assert copies(pi.prompt()) == [1, 1, 1, 0]
    pi.hand_over()
    pi.command("now")
    assert copies(pi.prompt()) == [1, 1, 1, 1]


def test_a_handoff_promotes_no_strangers_file_and_no_excluded_skill(pi):
    path = pi.write("stranger", folder="/project", register=False)
    pi.tool("read", pi.disk.files[path], path=path)
    pi.disk.ours["exclude"] = ["other"]
    pi.hand_over()
    pi.command("now")
    listing = pi.command("list")
    assert "pinned" in listing
    assert "stranger" not in listing
    assert "other" not in listing


def test_tree_names_what_it_left_behind(pi):
    pi.move_to(len(pi.branch) - 1)
    heard = len(pi.notices)
    pi.move_to(0)
    (notice,) = pi.notices[heard:]
    assert "/tree left behind other, and the pin on plan.md, pinned." in notice
    assert not [earlier for earlier in pi.notices[:heard] if "/tree" in earlier]


@pytest.mark.parametrize(
    ("enabled", "state"), [(True, "will be restored"), (False, "lost (restoring is off)")]
)
def test_a_fresh_pin_is_lost_only_if_it_cannot_be_sent(enabled, state):
    pi = FakePi(enabled=enabled)
    pi.write("alpha")
    pi.command("pin alpha")
    assert ("lost" in pi.footer) == (not enabled)
    assert f"  {state}\n" in pi.command("list")
    pi.compact()
    assert "not have" not in pi.last("report")["data"]["text"]
