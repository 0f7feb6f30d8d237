"""The budget, against a server that counts tokens and cuts answers as a real one does."""

import pytest

from harness.model import Answer
from harness.sandbox import OVERFLOW, WINDOW, rules
from harness.sweep import case_of, judge
from harness.toolchain import NEWEST_PI
from support import (
    ONLY_NEWEST,
    ask,
    assert_promise,
    call,
    copies,
    load_beside,
    stored,
    through_compaction,
)

READ_THE_LOG = call("read", path="log")


def prepare(box, window, skill, log):
    box.use_pis_defaults(window)
    box.add_skill("alpha", rules("alpha", skill))
    (box.project / "log").write_text(rules("log", log))


@pytest.mark.parametrize("seed", range(1, 8))
def test_a_few_cases_of_the_sweep(seed):
    broken, bare_pi_cuts_answers_too = judge(case_of(seed), NEWEST_PI)
    assert set(broken) <= ({"cut"} if bare_pi_cuts_answers_too else set())


def test_dense_text_causes_no_loop(newest):
    prepare(newest, 65_536, skill=12_000, log=1_000)
    newest.model.bytes_per_token = 2.7
    ask(newest, newest.start(), "/skill:alpha", *[READ_THE_LOG] * 50, Answer())
    assert 1 < len(stored(newest, "report")) <= 4


def test_a_long_answer_is_not_cut_in_a_small_window(newest):
    prepare(newest, 32_768, skill=2_000, log=1_300)
    write = call("write", path="out", content="word" * 2_200)
    ask(newest, newest.start(), "/skill:alpha", *[READ_THE_LOG] * 17, write, Answer())
    assert newest.model.summaries
    assert not newest.model.cut_off
    assert (newest.project / "out").exists()


def test_a_refusal_for_bytes_sets_no_learned_limit(box):
    prepare(box, 200_000, skill=5_000, log=3_000)
    refusal = Answer(error="request_too_large: Request exceeds the maximum size", status=413)
    pi = box.start()
    ask(box, pi, "/skill:alpha", *[READ_THE_LOG] * 8, refusal, Answer())
    assert_promise(box, alpha=1)
    assert pi.notices() == []


@ONLY_NEWEST
def test_a_learned_limit_ends_once_larger_requests_are_taken(box):
    prepare(box, 200_000, skill=3_000, log=10_000)
    pi = box.start()
    ask(box, pi, "/skill:alpha")
    ask(box, pi, "0123456789" * 10_000, Answer(error=OVERFLOW), READ_THE_LOG, Answer())
    before = ask(box, pi, "More.", *[READ_THE_LOG] * 3, Answer())
    after = ask(box, pi, "Next.")
    assert [entry["data"]["ended"] for entry in stored(box, "ceiling")] == [False, True]
    assert copies(after, "alpha") == 1
    assert after.extends(before)


def test_the_threshold_is_the_one_that_pi_has_loaded(box):
    box.add_skill("alpha", rules("alpha", 2_000))
    pi = box.start()
    pi.slash("/sr")
    box.configure({"reserveTokens": WINDOW - 4_000}, enabled=True)
    through_compaction(box, pi, "/skill:alpha")
    assert_promise(box, alpha=1)
    report = pi.slash("/sr doctor")
    assert "compacts at 52,000" in report
    assert "ok    budget: about" in report


def test_a_router_that_moves_to_a_small_model_is_not_refused(newest):
    load_beside(newest, "virtual-model")
    newest.offer_models(scripted=200_000, small=30_000)
    newest.add_skill("large", rules("large", 28_000))
    newest.add_skill("alpha")
    pi = newest.start("--model", "virtual/front")
    ask(newest, pi, "/skill:large")
    ask(newest, pi, "/skill:alpha", Answer("Words. " * 500))
    ask(newest, pi, "More.", Answer("Words. " * 500, reported_tokens=190_000))
    assert copies(ask(newest, pi, "And then?", Answer(reported_tokens=2_000)), "large") == 1
    small = ask(newest, pi, "Use the small one.")
    assert (copies(small, "large"), copies(small, "alpha")) == (0, 1)
    assert small.tokens < 30_000


@pytest.mark.parametrize(("reasoning", "skill", "copies"), [(3_000, 12_000, 1), (6_000, 24_000, 0)])
def test_hidden_reasoning_is_no_dense_text_and_causes_no_loop(newest, reasoning, skill, copies):
    prepare(newest, 128_000, skill, log=1_600)
    newest.model.reasoning_tokens, newest.model.replays_reasoning = reasoning, True
    ask(newest, newest.start(), "/skill:alpha", *[READ_THE_LOG] * 30, Answer())
    assert_promise(newest, alpha=copies)
    assert len(stored(newest, "report")) <= 8


def test_a_routers_reserve_is_that_of_the_selected_model(newest):
    load_beside(newest, "virtual-model")
    newest.configure({"modelOverrides": {"virtual/front": {"reserveTokens": 30_000}}}, enabled=True)
    pi = newest.start("--model", "virtual/front")
    ask(newest, pi, "Hello.")
    assert "sandbox/scripted compacts at 34,000" in pi.slash("/sr doctor")
