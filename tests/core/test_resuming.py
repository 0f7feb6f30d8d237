"""A resume costs what is new. tests/core/test_histories.py holds it against a full replay."""

import pytest

from fake_pi import FakePi, held
from skill_reinject.core.tracking import branch


@pytest.fixture
def pi():
    """It has loaded a skill, made a hundred tool calls, and compacted."""
    pi = FakePi()
    pi.write("alpha")
    pi.load("alpha")
    for _ in range(100):
        pi.run_tool("bash", "Output.", command="true")
    pi.compact()
    pi.results_sent = 0
    return pi


def test_what_a_checkpoint_covers_is_not_judged_again(pi):
    pi.run_tool("bash", "Output.", command="true")
    pi.restart()
    assert (held(pi.prompt(), "alpha"), pi.results_sent) == (1, 1)


@pytest.mark.parametrize(
    "damage", [{"release": "0.0.1"}, {"v": 99}, {"state": {"state": 7}}, {"through": None}]
)
def test_an_unusable_checkpoint_means_a_replay_and_no_word(pi, damage):
    pi.last("checkpoint")["data"] |= damage
    pi.restart()
    assert (held(pi.prompt(), "alpha"), pi.notices) == (1, [])
    assert (pi.results_sent, len(pi.stored("checkpoint"))) == (0, 2)


def test_a_checkpoint_that_is_valid_but_was_altered_is_not_used(pi):
    state = pi.last("checkpoint")["data"]["state"]
    state["text"] = state["text"].replace("/skills/alpha", "/skills/other").replace("alpha", "x")
    pi.restart()
    assert (held(pi.prompt(), "alpha"), len(pi.stored("checkpoint"))) == (1, 2)


def test_a_checkpoint_of_another_shape_is_not_used(pi, monkeypatch):
    monkeypatch.setattr(branch, "_shape", lambda: "one more field")
    pi.restart()
    assert (held(pi.prompt(), "alpha"), len(pi.stored("checkpoint"))) == (1, 2)


def test_compactions_that_come_close_together_share_a_checkpoint(pi):
    for _ in range(3):
        pi.prompt()
        pi.compact()
    assert len(pi.stored("checkpoint")) == 1


def test_a_long_replay_leaves_a_checkpoint_even_with_no_compaction():
    pi = FakePi()
    for _ in range(100):
        pi.run_tool("bash", "Output.", command="true")
    for _ in range(2):
        pi.restart()
        pi.refresh()
    assert (pi.results_sent, len(pi.stored("checkpoint"))) == (100, 1)


def test_a_checkpoint_between_a_call_and_its_result():
    pi = FakePi()
    path = pi.write("alpha")
    for _ in range(100):
        pi.run_tool("bash", "Output.", command="true")
    pi.run_tool("read", pi.disk.files[path], path=path)
    result, pi.batch = pi.branch.pop(), 1
    pi.restart()
    pi.refresh()
    pi.branch.append(result)
    pi.restart()
    pi.refresh()
    assert pi.stored("checkpoint") and pi.footer == "skills on·1"


def test_a_read_of_code_is_not_asked_for_whatever_the_skills_are_named():
    pi = FakePi()
    pi.write("github")
    pi.tool("read", "let x;", path="/home/github/skill.ts")
    assert pi.results_sent == 0
