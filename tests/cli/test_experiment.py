import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from harness import toolchain
from harness.model import Answer
from harness.rpc import eventually
from harness.sandbox import LONG_TEXT, Sandbox, last_rule, rules
from skill_reinject.audit.session_audit import audit
from skill_reinject.cli.main import app
from skill_reinject.experiment import intervals
from skill_reinject.experiment.design import ARMS, built_in_task
from skill_reinject.experiment.runner import schedule
from support import ONLY_NEWEST, call, cli, cli_command, is_running

MODEL = ["experiment", "--model", "sandbox/scripted"]


OWN_TASK = ["--prompt", "Work.", "--prompt", "Report.", "--pattern", "Done", "--runs", 1, "-y"]


def recall(request):
    """It repeats the skill's line that shares the most words with the question, if it has any."""
    lines = [line for line in request.conversation.splitlines() if line.startswith("- ")]
    asked = set(re.findall(r"\w{4}", request.texts[-1].lower()))
    if "Answer in one line." not in request.texts[-1] or not lines:
        return Answer("Noted.")
    return Answer(max(lines, key=lambda line: sum(word in line.lower() for word in asked))[2:])


def recorded_cost(folder):
    return sum(audit(session).total for session in folder.rglob("session.jsonl"))


@ONLY_NEWEST
def test_the_built_in_task_and_its_recomputed_report(box):
    box.model.improvise = recall
    box.configure({"modelOverrides": {"sandbox/scripted": {"reserveTokens": 5}}}, enabled=True)
    settings = box.settings.read_bytes()
    result = cli(box, *MODEL, "--runs", 2, "--out", "kept", "--yes", "--json", "--", "--no-tools")
    assert result.stderr.startswith("This makes 6 runs"), result.stderr
    report = json.loads(result.stdout)
    estimate = float(re.search(r"costs roughly \$([\d.]+),", result.stderr)[1])
    assert report["spent"] / 2 < estimate < report["spent"] * 5
    arms = report["arms"].values()
    assert [arm["success"]["value"] for arm in arms] == [1, 0, 1]
    assert [arm["observations"] for arm in arms] == [12, 12, 12]
    assert report["arms"]["restored"]["success"]["low"] == intervals.rate([1] * 12).low
    assert [arm["runs_using_a_summary"] for arm in arms] == [0, 2, 2]
    assert [arm["summary_cost"]["value"] > 0 for arm in arms] == [False, True, True]
    costs = [arm["total_cost"]["value"] for arm in arms]
    assert 2 * sum(costs) == pytest.approx(recorded_cost(box.project / "kept"))
    hurt, helped = report["verdict"]
    assert hurt.startswith("Compaction hurt: success went from 100% to 0%, and a run cost $")
    assert helped == (
        "Restoring helped: success went from 0% to 100%, and a run cost "
        f"${costs[2] - costs[1]:.4f} more ({costs[2] / costs[1] - 1:+.0%})."
    )
    assert report["notes"] == []
    assert box.settings.read_bytes() == settings

    asked = len(box.model.requests)
    moved = shutil.move(box.project / "kept", box.root / "moved")
    assert cli(box, "experiment", "--report", moved, "--json").stdout == result.stdout
    text = cli(box, "experiment", "--report", moved).stdout
    assert text.startswith("Compaction hurt")
    assert "~+0%" in text
    assert len(box.model.requests) == asked


@pytest.mark.parametrize("bytes_per_token", [3.3, 4.4])
def test_a_large_system_prompt_leaves_the_built_in_task_its_room(newest, bytes_per_token):
    newest.model.improvise, newest.model.bytes_per_token = recall, bytes_per_token
    newest.model.adds_to_summary = lambda _: " The notes were read." * 55
    (newest.agent / "AGENTS.md").write_text(rules("the user", 11_000))
    result = cli(newest, *MODEL, "--runs", 1, "--yes", "--json")
    arms = json.loads(result.stdout)["arms"].values()
    assert [arm["success"]["value"] for arm in arms] == [1, 0, 1]


def test_each_convention_is_in_the_skill_once_and_in_no_prompt():
    task = built_in_task()
    lines = task.skill.read_text().splitlines()
    said = " ".join(task.prompts + [question.prompt for question in task.questions])
    found = [[line for line in lines if re.search(q.pattern, line, re.I)] for q in task.questions]
    assert len({line for (line,) in found}) == len(found) >= 10
    assert not any(re.search(question.pattern, said, re.I) for question in task.questions)


def test_a_task_without_a_skill_has_two_arms_and_one_run_tells_nothing(newest):
    newest.model.improvise = lambda _: Answer(f"{LONG_TEXT} Done.")
    report = json.loads(cli(newest, *MODEL, *OWN_TASK, "--compact-at", 900, "--json").stdout)
    assert list(report["arms"]) == ["baseline", "compacted"]
    assert newest.model.requests[0].texts[-1] == "Work."
    (sentence,) = report["verdict"]
    assert "too few to tell whether compaction hurts" in sentence


def test_a_draft_is_measured_and_not_the_installed_skill_of_that_name(box):
    box.add_skill("alpha", "The installed wording.")
    box.add_skill("beta")
    draft = box.add_skill("alpha", "The draft.", under=box.project / "drafts")
    box.model.improvise = lambda _: Answer()
    cli(box, *MODEL, *OWN_TASK, "--skill", draft, "--project", ".", "--compact-at", 50_000)
    assert len(box.model.requests) == 6
    for request in box.model.requests:
        assert "The draft." in request.conversation
        assert "beta" in request.texts[0]
        assert str(box.project) not in "".join(request.texts)


@pytest.mark.parametrize(("failures", "rated"), [(1, 1), (2, 0)])
def test_a_failure_of_the_provider_is_retried_once_and_then_left_out(newest, failures, rated):
    failing = [Answer(), Answer(error="The provider is unwell.")] * failures
    newest.model.will_say(Answer(), Answer(), *failing)
    newest.model.improvise = lambda _: Answer()
    options = ["--compact-at", 50_000, "--out", "kept", "--json"]
    report = json.loads(cli(newest, *MODEL, *OWN_TASK, *options).stdout)
    baseline, compacted = report["arms"].values()
    assert len(newest.model.requests) == 6
    assert (compacted["runs"], compacted["runs_left_out"]) == (rated, 1 - rated)
    assert (compacted["success"] or {}).get("value") == (1 if rated else None)
    assert ("was retried" if rated else "is left out of the rates") in report["notes"][0]
    spent = baseline["total_cost"]["value"] + compacted["total_cost"]["value"]
    assert spent == pytest.approx(recorded_cost(newest.project / "kept"))


def test_a_stopped_experiment_goes_on_and_refuses_another_design(newest):
    skill = newest.add_skill("alpha")
    words = [*MODEL, *OWN_TASK, "--skill", skill, "--out", "kept"]
    newest.model.improvise = lambda _: Answer(f"{LONG_TEXT} Done.")
    assert cli(newest, *words).returncode == 0
    # As after Ctrl+C in the second run.
    shutil.rmtree(newest.project / "kept" / "001-restored")
    (newest.project / "kept" / "001-compacted" / "outcome.json").unlink()
    newest.model.requests.clear()
    assert "different design (runs)" in cli(newest, *words, "--runs", 2).stderr
    original = skill.read_bytes()
    newest.add_skill("alpha", "Edited.")
    assert "different design (skill)" in cli(newest, *words).stderr
    skill.write_bytes(original)
    assert not newest.model.requests
    result = cli(newest, *words, "--json")
    assert "This makes 2 runs" in result.stderr
    assert len(newest.model.requests) == 4
    report = json.loads(result.stdout)
    assert [arm["runs"] for arm in report["arms"].values()] == [1, 1, 1]
    assert report["spent"] == pytest.approx(recorded_cost(newest.project / "kept"))


def test_the_oldest_pi_with_a_single_prompt_is_refused_before_spending():
    with Sandbox(toolchain.OLDEST_PI) as box:
        result = cli(box, *MODEL, *OWN_TASK[2:])
        assert result.returncode == 2
        assert "Add a second --prompt" in result.stderr
        assert not box.model.requests


def test_a_folder_of_version_1_is_still_reported():
    folder = Path(__file__).parents[1] / "fixtures" / "experiment-1"
    result = CliRunner().invoke(app, ["experiment", "--report", str(folder), "--json"])
    report = json.loads(result.stdout)
    assert [arm["success"]["value"] for arm in report["arms"].values()] == [1, 0, 1]
    assert [arm["blind_requests"] for arm in report["arms"].values()] == [0, 1, 0]
    assert report["notes"] == []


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
    assert (dotfiles / "settings.json").read_text() == "{}"
    assert not (newest.project / "log").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (MODEL, "This makes 15 runs"),
        ([*MODEL, "-y", "--prompt", "Hello."], "needs --prompt, and --check or --pattern"),
        ([*MODEL, "-y", "--compact-at", 64_000], "must be under the window of 64,000"),
        ([*MODEL, "-y", "--out", ".."], "is not an empty folder"),
        (["experiment", "--model", "nowhere/nothing", "-y"], "Pi has no usable model"),
        (["experiment", "--report", "."], "cannot read experiment.json"),
    ],
)
def test_nothing_is_spent_on_bad_input_or_without_consent(newest, words, message):
    result = cli(newest, *words)
    assert result.returncode
    assert message in result.stderr
    assert not newest.model.requests


def test_a_failing_first_run_stops_the_spending(newest):
    newest.model.improvise = lambda _: Answer(error="Your key is not valid.")
    assert "the first run failed" in cli(newest, *MODEL, "-y").stderr
    assert len(list(newest.project.glob("experiment-*/*/outcome.json"))) == 1


@pytest.mark.parametrize("runs", [1, 5])
def test_a_threshold_with_no_room_for_the_skill_is_named_and_stops_the_spending(newest, runs):
    newest.model.improvise = lambda _: Answer("Done. " * 60)
    skill = newest.add_skill("alpha", rules("alpha", 2_200))
    prompts = [word for number in range(4) for word in ("--prompt", f"Step {number}.")]
    options = ["--skill", skill, "--pattern", "Done", "--runs", runs, "-y"]
    result = cli(newest, *MODEL, *prompts, *options)
    assert "no room to restore the skill" in (result.stdout if runs == 1 else result.stderr)
    assert len(newest.model.requests) == 3 * 4


def test_a_baseline_that_fails_is_called_that(newest):
    newest.model.improvise = lambda _: Answer(LONG_TEXT)
    report = json.loads(cli(newest, *MODEL, *OWN_TASK, "--compact-at", 900, "--json").stdout)
    assert report["verdict"][0].startswith("The model fails even without compaction")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_experiments_pi_too(newest, how):
    marker = newest.root / "pid"
    newest.model.improvise = lambda _: call("bash", command=f"echo $PPID > {marker}; sleep 0.2")
    command = cli_command(newest, *MODEL, *OWN_TASK)

    def as_in_a_terminal():
        signal.signal(how, signal.SIG_DFL)

    options = {"cwd": newest.project, "env": newest.env, "preexec_fn": as_in_a_terminal}
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as experiment:
        pid = int(eventually(lambda: marker.exists() and marker.read_text()))
        experiment.send_signal(how)
    assert experiment.returncode == 130
    assert eventually(lambda: not is_running(pid))


def test_the_arms_are_interleaved_in_rotating_order():
    assert "".join(arm[0] for _, arm in schedule(3, ARMS)) == "bcrcrbrbc"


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
