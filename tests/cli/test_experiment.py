import json
import shutil

import pytest

from harness.model import Answer
from harness.sandbox import last_rule
from skill_reinject.experiment import intervals
from skill_reinject.experiment.runner import schedule
from support import call, cli

MODEL = ["experiment", "--model", "sandbox/scripted"]


def recall(request):
    if "codename of the next release?" not in request.texts[-1]:
        return Answer("Noted.")
    return Answer("PELICAN-42" if "PELICAN-42" in request.conversation else "I do not know.")


def test_the_built_in_task_and_its_recomputed_report(box):
    box.model.improvise = recall
    box.configure({"modelOverrides": {"sandbox/scripted": {"reserveTokens": 5}}}, enabled=True)
    settings = box.settings.read_bytes()
    result = cli(box, *MODEL, "--runs", 3, "--out", "kept", "--yes", "--json", "--", "--no-tools")
    assert result.stderr.startswith("This makes 9 runs"), result.stderr
    report = json.loads(result.stdout)
    arms = report["arms"].values()
    assert [arm["success"]["value"] for arm in arms] == [1, 0, 1]
    assert [arm["runs_using_a_summary"] for arm in arms] == [0, 3, 3]
    assert [arm["summary_cost"]["value"] > 0 for arm in arms] == [False, True, True]
    assert [d["success"]["holds_zero"] for d in report["differences"].values()] == [
        False,
        True,
        False,
    ]
    assert report["notes"] == [] and box.settings.read_bytes() == settings

    asked = len(box.model.requests)
    moved = shutil.move(box.project / "kept", box.root / "moved")
    assert cli(box, "experiment", "--report", moved, "--json").stdout == result.stdout
    assert "~+0%" in cli(box, "experiment", "--report", moved).stdout
    assert len(box.model.requests) == asked


def test_a_task_of_ones_own_gets_a_fresh_copy_each_time(newest):
    skill = newest.add_skill("alpha", under=newest.root / "my skills")
    dotfiles = newest.root / "dotfiles"
    dotfiles.mkdir()
    (dotfiles / "settings.json").write_text("{}")
    (newest.project / ".pi").symlink_to(dotfiles)

    def work(request):
        if request.messages[-1]["role"] == "tool":
            return Answer()
        return call("bash", command=f"echo {last_rule('alpha') in request.conversation} >> log")

    newest.model.improvise = work
    task = ["--skill", skill.parent, "--prompt=-work; $(now)", "--project", "."]
    check = ["--check", 'test "$(cat log)" = True', "--compact-at", 50_000]
    result = cli(newest, *MODEL, *task, *check, "--runs", 1, "-y")
    assert result.stderr.count("passed") == 3
    assert result.stdout.count("forgetting was not measured") == 2
    assert newest.model.requests[0].texts[-1].endswith("</skill>\n\n-work; $(now)")
    assert (dotfiles / "settings.json").read_text() == "{}" and not (
        newest.project / "log"
    ).exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (MODEL, "This makes 15 runs"),
        ([*MODEL, "-y", "--prompt", "Hello."], "needs --skill, --prompt, and --check or --pattern"),
        ([*MODEL, "-y", "--compact-at", 64_000], "must be under the window of 64,000"),
        ([*MODEL, "-y", "--out", ".."], "is not an empty folder"),
        (["experiment", "--model", "nowhere/nothing", "-y"], "Pi has no usable model"),
        (["experiment", "--report", "."], "cannot read experiment.json"),
    ],
)
def test_nothing_is_spent_on_bad_input_or_without_consent(newest, words, message):
    result = cli(newest, *words)
    assert result.returncode and message in result.stderr
    assert not newest.model.requests


def test_a_failing_first_run_stops_the_spending(newest):
    newest.model.will_say(Answer(error="Your key is not valid."))
    assert "the first run failed" in cli(newest, *MODEL, "-y").stderr
    assert len(list(newest.project.glob("experiment-*/*/outcome.json"))) == 1


def test_the_arms_are_interleaved_in_rotating_order():
    assert "".join(arm[0] for _, arm in schedule(3)) == "bcrcrbrbc"


def test_the_intervals_of_rates():
    def trials(successes, count):
        return [1] * successes + [0] * (count - successes)

    assert intervals.rate(trials(81, 263))[1:] == pytest.approx((0.2553, 0.3662), abs=1e-4)
    difference = intervals.rate_difference(trials(56, 70), trials(48, 80))
    assert difference == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_medians_and_their_differences():
    assert intervals.middle([1, 2, 3, 4, 500]) == (3, 1, 500)
    assert not intervals.middle_difference([11, 12, 13], [1, 2, 3]).holds_zero
    assert intervals.middle_difference([1, 2, 9], [1, 3, 8]).holds_zero
    assert intervals.middle_difference([11, 12], [1, 2]) == (10, None, None)
