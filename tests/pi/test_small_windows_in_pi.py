"""A model with a small window, with nothing set, beside a bare Pi with the same two values."""

import json

import pytest

from harness import jobs
from harness.comparison import differences
from harness.model import Answer
from harness.sandbox import last_rule, rules
from support import ONLY_NEWEST, ask, assert_promise, call, cli, load_beside

FITTED = {"reserveTokens": 8_192, "keepRecentTokens": 4_096}
# Past the threshold of Pi's defaults at 32,768, and past the fitted one.
BETWEEN, PAST = 20_000, 25_000
# More than the fitted values keep. Four of them are more than Pi's defaults keep.
WORK = "Some work. " * 2_000


def small(box, **ours):
    box.use_pis_defaults(32_768, **ours)
    box.offer_models(scripted=32_768, large=200_000)
    box.add_skill("alpha", rules("alpha", 2_000))


def compacts_at(box, pi, tokens, rounds=4):
    """Whether an answer that reports this size makes Pi compact."""
    before = box.model.summaries
    for _ in range(rounds):
        ask(box, pi, "Work.", Answer(WORK, reported_tokens=1_000))
    ask(box, pi, "More.", Answer(reported_tokens=tokens))
    return box.model.summaries > before


def test_it_compacts_as_a_bare_pi_with_the_same_values_and_writes_none(box, bare):
    for sandbox in (bare, box):
        small(sandbox)
    bare.change_pis_settings(compaction=FITTED)
    settings = box.settings.read_text()
    for sandbox in (bare, box):
        pi = sandbox.start()
        ask(sandbox, pi, "/skill:alpha")
        assert not compacts_at(sandbox, pi, BETWEEN, rounds=1)
        assert compacts_at(sandbox, pi, PAST, rounds=1)
        ask(sandbox, pi, "And then?")
    assert differences(bare, box) == []
    assert_promise(box, alpha=1)
    assert box.settings.read_text() == settings
    assert sum("compacts at 24,576" in notice for notice in pi.notices()) == 1


def test_the_values_are_there_before_a_resumed_session_can_compact(box):
    small(box)
    pi = box.start()
    compacts_at(box, pi, BETWEEN)
    pi.stop()
    box.model.will_say(Answer())
    resumed = box.run("--continue", "-p", "Next.")
    assert (box.model.summaries, resumed.stderr) == (0, "")


def test_they_end_with_off_and_follow_the_model(box):
    small(box)
    pi = box.start()
    pi.ask("set_model", provider="sandbox", modelId="large")
    assert not compacts_at(box, pi, 180_000)
    assert "16,384, keepRecentTokens 20,000 (Pi's default)" in pi.slash("/sr")
    ask(box, pi, "Less.", Answer(reported_tokens=1_000))
    pi.ask("set_model", provider="sandbox", modelId="scripted")
    assert not compacts_at(box, pi, BETWEEN)
    pi.slash("/sr off")
    assert compacts_at(box, pi, BETWEEN)


def test_they_outlast_a_setting_that_pi_saves(box):
    small(box)
    pi = box.start()
    pi.ask("set_auto_retry", enabled=False)
    assert not compacts_at(box, pi, BETWEEN)


@pytest.mark.parametrize("is_for_this_model", [False, True])
def test_a_value_of_the_users_wins(box, is_for_this_model):
    small(box)
    own = {"reserveTokens": 16_384}
    overrides = {"modelOverrides": {"sandbox/scripted": own}}
    box.change_pis_settings(compaction=overrides if is_for_this_model else own)
    pi = box.start()
    # The oldest Pi has no overrides, so there the key is not set.
    is_set = not is_for_this_model or box.pi_version != "0.84.3"
    assert compacts_at(box, pi, BETWEEN) == is_set
    assert ("16,384 (your setting), keepRecentTokens 4,096 (fitted" in pi.slash("/sr")) == is_set


def test_a_routers_model_is_left_alone(newest):
    small(newest)
    load_beside(newest, "virtual-model")
    assert compacts_at(newest, newest.start("--model", "virtual/front"), BETWEEN)


@ONLY_NEWEST
def test_the_command_lines_doctor_gives_the_fitted_values(box):
    small(box)
    findings = json.loads(cli(box, "doctor", "--json").stdout)["findings"]
    by_subject = {finding["subject"]: finding for finding in findings}
    assert "compacts at 24,576" in by_subject["compaction"]["text"]
    assert by_subject["compaction"]["verdict"] == by_subject["budget"]["verdict"] == "ok"


def where_the_answer_counts_too(box):
    """A large skill, and a server that holds the longest answer against its window too."""
    box.longest_answer = window = 65_536
    box.use_pis_defaults(window)
    box.model.refuses = lambda r: "Too long." if r.tokens + r.max_tokens > window else None
    box.add_skill("alpha", rules("alpha", 6_000))


def test_on_after_off_causes_no_refusal_where_the_answer_counts_too(box):
    where_the_answer_counts_too(box)
    pi = box.start()
    ask(box, pi, "/skill:alpha")
    for _ in range(5):
        ask(box, pi, "Work.", Answer(WORK))
    pi.ask("compact")
    for command in ("off", "on"):
        ask(box, pi, "Next.")
        pi.slash(f"/sr {command}")
    assert "last rule of alpha" in ask(box, pi, "Last.").conversation
    assert box.model.refused == []


def reads(box, count, tokens=900):
    first = len(list(box.project.glob("*.c")))
    for number in range(first, first + count):
        (box.project / f"{number}.c").write_text(rules(f"file {number}", tokens))
        yield call("read", path=f"{number}.c")


def test_a_pin_in_mid_run_goes_at_once_and_causes_no_refusal(box):
    where_the_answer_counts_too(box)
    pi = box.start()
    *first, last = reads(box, 6, 5_000)
    last.meanwhile = lambda: pi.slash("/sr pin alpha")
    request = ask(box, pi, "Go.", *first, last, Answer())
    assert last_rule("alpha") in request.conversation
    assert box.model.refused == []


@ONLY_NEWEST
@pytest.mark.parametrize("hides_our_text", ["no usage", "context edits"])
def test_where_pi_has_no_usage_to_go_by_the_skill_stays_and_no_answer_is_cut(box, hides_our_text):
    box.serve_locally(32_768)
    box.add_skill("alpha", rules("alpha", 5_000))
    if hides_our_text == "no usage":
        box.model.reports_usage = False
    else:
        load_beside(box, "context-editor")
    ask(box, box.start(), "/skill:alpha", *reads(box, 45), Answer())
    assert_promise(box, alpha=1)
    assert (box.model.cut_off, box.model.refused) == ([], [])


@ONLY_NEWEST
def test_uneven_work_holds_the_skill_and_the_prompt_in_every_request(box):
    box.serve_locally(32_768)
    box.add_skill("alpha", rules("alpha", 5_000))
    order = "Mend the parser, and leave the tests alone."
    steps = [step for _ in range(3) for step in (*reads(box, 6), *reads(box, 1, 11_000))]
    ask(box, box.start(), f"/skill:alpha {order}", *steps, Answer())
    assert_promise(box, alpha=1)
    assert {request.conversation.count(order) for request in box.model.requests} == {1}


@ONLY_NEWEST
@pytest.mark.parametrize(
    "job",
    [
        *(jobs.Job(2, kind, window=32_768, system_prompt=0, skill=2_000) for kind in jobs.KINDS),
        jobs.Job(2, "reads again", window=65_536, system_prompt=1_500, skill=3_000, files=0.62),
    ],
    ids=lambda job: f"{job.kind} at {job.window}",
)
def test_a_job_that_bare_pi_finishes_is_finished(box, bare, job):
    assert jobs.play(job, bare)
    assert jobs.play(job, box)


def test_a_compact_that_fails_under_our_value_is_tried_again_under_pis(box):
    box.serve_locally(32_768)
    box.offer_models(scripted=200_000, small=32_768)
    refuses, box.model.refuses = box.model.refuses, lambda _: None
    pi = box.start()
    for _ in range(8):
        ask(box, pi, "Work.", Answer(WORK))
    pi.ask("set_model", provider="sandbox", modelId="small")
    box.model.refuses = refuses
    pi.ask("compact")
    assert (len(box.model.failed_summaries), box.compactions()) == (1, 1)
    assert "keepRecentTokens 4,096 (fitted" in pi.slash("/sr")


def test_the_summariser_may_write_as_much_as_in_bare_pi(box, bare):
    for sandbox in (bare, box):
        sandbox.serve_locally(49_152)
        pi = sandbox.start()
        for _ in range(5):
            ask(sandbox, pi, "Work.", Answer(WORK))
        pi.ask("compact")
    ours, theirs = (sandbox.model.summary_requests[0].max_tokens for sandbox in (box, bare))
    # A newer Pi allows all that the window has left, and our summariser has more to read.
    assert ours >= min(theirs, 0.8 * 16_384) - 1
