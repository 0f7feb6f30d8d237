"""The budget goes by what the session has measured, and forgets what it has disproved."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fake_pi import FakePi, held
from skill_reinject.core.budget.request_size import Densities, MessageSize, RequestSize
from skill_reinject.protocol import Usage


def with_skill(tokens, **options):
    pi = FakePi(**options)
    pi.write("alpha", "r..." * tokens)
    pi.load("alpha")
    return pi


def grow(pi, bytes_per_token=4.0, steps=4, size=4_000, reasoning=0):
    """Each step is an answer with hidden reasoning, and a result of this size."""
    for step in range(steps + 1):
        tokens = int(5_000 + step * (size / bytes_per_token + reasoning))
        pi.say("", inputTokens=tokens, outputTokens=reasoning)
        pi.add("message", message={"role": "toolResult", "content": "w" * size})


def budget(pi):
    return int(re.search(r"of about ([\d,]+)", pi.command("list"))[1].replace(",", ""))


def counted(*steps):
    """Each step is its answer's input and output, and the bytes and the images that follow."""
    messages = []
    for tokens, output, size, images in steps:
        messages += [
            MessageSize(0, usage=Usage(input=tokens, output=output)),
            MessageSize(size, images),
        ]
    return RequestSize(0, messages, Densities())


@pytest.mark.parametrize(
    ("steps", "density", "tokens"),
    [
        ([(100, 0, 4_000, 0), (2_100, 0, 4_000, 0)], 2, 4_000),
        ([(100, 6_000, 4_000, 0), (7_100, 6_000, 4_000, 0)], 4, 14_000),
        ([(100, 6_000, 4_000, 0), (1_100, 0, 0, 0)], 4, 1_000),
        ([(100, 0, 4_800, 1), (2_900, 0, 0, 0)], 4, 2_800),
        ([(100, 0, 4_000, 0), (50_000, 0, 0, 0)], 4, 1_000),
        ([(90_000, 2_000, 4_000, 0), (9_000, 0, 0, 0)], 4, 3_000),
        ([(0, 0, 7_000, 0), (0, 0, 0, 0)], 4, 1_750),
        ([(100, 0, 1_000, 0), (600, 0, 0, 0)], 4, 500),
        ([(100 * n, 0, 150, 0) for n in range(1, 30)], 4, 2_800 + 150 / 4),
    ],
    ids=[
        "dense text",
        "replayed reasoning",
        "dropped reasoning",
        "an image",
        "absurd growth",
        "across a compaction",
        "no usage",
        "a small sample",
        "small steps",
    ],
)
def test_a_request_is_the_sum_of_its_steps(steps, density, tokens):
    count = counted(*steps)
    assert (count.bytes_per_token, count.tokens) == pytest.approx((density, tokens))


@given(st.lists(st.tuples(*[st.integers(0, 50_000)] * 3, st.integers(0, 2)), max_size=8))
def test_whatever_the_usage_the_density_and_the_size_stay_within_bounds(steps):
    count = counted(*steps)
    assert 1.2 <= count.bytes_per_token <= 4
    assert max(1, count.tokens) * count.overcount >= count.bytes / 3.5 - 1e-6


@pytest.mark.parametrize(
    ("reported", "earlier", "other_bytes", "tokens"),
    [
        (10_100, None, 400, 10_000),
        (13_130, None, 400, 13_000),
        (0, None, 400, 10_000),
        (2_000, None, 400, 10_000),
        (90_000, 3.2, 400, 12_500),
        (45_000, 3.2, 80_000, 12_500),
    ],
    ids=["as estimated", "denser", "no usage", "too small", "absurd", "a poor sample"],
)
def test_the_first_answer_measures_the_system_prompt(reported, earlier, other_bytes, tokens):
    answer = MessageSize(0, usage=Usage(input=reported), follows_a_compaction=True)
    count = RequestSize(40_000, [MessageSize(other_bytes), answer], Densities(fixed=earlier))
    assert count.fixed_tokens == pytest.approx(tokens)


def test_the_system_prompts_measure_outlasts_a_compaction_and_a_restart():
    pi = FakePi(window=60_000)
    pi.system_prompt = "p..." * 10_000
    pi.write("alpha")
    pi.begin(pi.block("alpha"))
    estimated = budget(pi)
    pi.say("Done.", inputTokens=14_000)
    pi.finish()
    pi.restart()
    # The summary is smaller than the usual 1,000 tokens, which gives 500 back.
    assert estimated - budget(pi) == pytest.approx(4_000 / 2 - 500, abs=50)


def test_a_restore_is_not_taken_for_dense_text():
    pi = with_skill(2_000, window=21_000)
    pi.command("now")
    pi.prompt("w" * 800)
    assert "dense" not in pi.command("list")


def test_dense_text_shrinks_the_budget_and_the_list_says_so():
    pi = with_skill(7_000, window=27_000)
    pi.disk.compaction = {"reserveTokens": 7_000, "keepRecentTokens": 2_000}
    grow(pi, 2, steps=1)
    pi.compact(keep=4)
    assert held(pi.prompt(), "alpha") == 0
    # Half of 20,000 less the 4,000 that were kept and our own words, shown at four bytes a token.
    assert budget(pi) == pytest.approx(3_900, abs=50)
    said = " ".join(pi.command("list").split())
    assert "half of what is free after a compaction" in said
    assert "2.0 bytes a token" in said


@pytest.mark.parametrize(("reasoning", "copies"), [(3_000, 1), (16_000, 0)])
def test_hidden_reasoning_takes_room_and_makes_no_text_dense(reasoning, copies):
    pi = with_skill(12_000)
    grow(pi, reasoning=reasoning)
    pi.compact(keep=10)
    assert held(pi.prompt(), "alpha") == copies
    assert "dense" not in pi.command("list")


@pytest.mark.parametrize(("longest_answer", "copies"), [(8_000, 1), (100_000, 0)])
def test_where_pi_asks_for_all_the_rest_it_must_not_undercount_our_text(longest_answer, copies):
    pi = FakePi()
    pi.longest_answer = longest_answer
    pi.write("alpha", "規則" * 5_000)
    pi.load("alpha")
    pi.compact()
    assert held(pi.begin("Go on."), "alpha") == copies
    assert ("Pi would undercount" in pi.command("list")) == (not copies)


@pytest.mark.parametrize(("result", "is_told"), [(4_000, True), (100_000, False)])
def test_the_user_is_told_to_correct_the_window_only_on_proof(result, is_told):
    pi = with_skill(1)
    pi.say("Working.", inputTokens=30_000)
    pi.add("message", message={"role": "toolResult", "content": "w" * result})
    pi.refuse()
    pi.compact()
    assert pi.stored("ceiling")
    assert ("contextWindow" in "".join(pi.notices)) == is_told


def test_a_restore_that_suits_a_smaller_model_stays_as_the_session_grows():
    pi = with_skill(300, window=200_000)
    pi.compact(phase="running")
    pi.request()
    pi.window = 20_000
    assert held(pi.tool("bash", "o..." * 19_500, command="true"), "alpha") == 1


def test_where_the_answer_has_no_room_to_spare_not_even_our_wording_is_sent():
    pi = with_skill(1, window=32_768)
    pi.disk.compaction, pi.longest_answer = {}, 8_000
    pi.compact(summary="s..." * 24_900)
    assert [pi.prompt()[0] for _ in range(2)] == ["s..." * 24_900] * 2
    assert len(pi.stored("restore")) == 1
    assert "No room for alpha" in pi.warnings[-1]


@pytest.mark.parametrize(
    ("error", "learned_limits"),
    [
        ("413 request_too_large: Request exceeds the maximum size", 0),
        ("413 Request Entity Too Large", 0),
        ("The request body is too large: 33000000 bytes", 0),
        ('github-copilot API error (413): {"message":"failed to parse request"}', 0),
        ("413 status code (no body)", 1),
        ("Request body too large for this model. Max size: 8000 tokens.", 1),
    ],
)
def test_an_error_about_bytes_says_nothing_about_tokens(error, learned_limits):
    pi = with_skill(1)
    pi.refuse(error)
    assert len(pi.stored("ceiling")) == learned_limits


def test_the_refused_size_is_the_providers_count_even_after_pi_has_edited_the_context():
    pi = with_skill(1)
    pi.say("Working.", inputTokens=30_000)
    pi.say("", stopReason="error", errorMessage="prompt is too long", isOverflow=True)
    pi.add("context_edit")
    pi.announce("session_before_compact", "overflow", "ended")
    assert pi.last("ceiling")["data"]["tokens"] == pytest.approx(30_000, abs=10)


def test_an_overflows_learned_limit_ends_and_what_it_kept_out_comes_with_the_next_prompt():
    pi = with_skill(3_000)
    pi.say("w..." * 40_000, inputTokens=3_100)
    pi.refuse()
    pi.compact(phase="running")
    first = pi.request()
    pi.say("Working.", inputTokens=43_000)
    assert "The model refused" in pi.command("list")
    pi.say("Working.", inputTokens=43_300)
    in_the_run = [pi.request() for _ in range(2)][-1]
    assert in_the_run[: len(first)] == first
    assert held(in_the_run, "alpha") == 0
    later = pi.prompt()
    assert later[: len(in_the_run)] == in_the_run
    assert held(later[-1:], "alpha") == 1
    pi.go_back_to(2)
    assert budget(pi) == 32_000


@pytest.mark.parametrize(("grown_to", "copies"), [(25_000, 0), (30_000, 1)])
def test_a_loops_learned_limit_ends_once_the_context_has_grown_well_past_it(grown_to, copies):
    pi = with_skill(15_000)
    for _ in range(2):
        pi.compact(reason=None, size=20_000)
        pi.prompt()
    assert "Another extension compacts at about 20,000" in pi.command("list")
    pi.say("Done.", inputTokens=grown_to)
    assert held(pi.prompt(), "alpha") == copies


def test_an_extension_that_compacts_after_every_run_is_a_loop():
    pi = with_skill(15_000)
    pi.commands = ["auto-compact"]
    for _ in range(2):
        pi.compact(reason="manual", phase="idle", size=20_000)
        request = pi.prompt()
    assert held(request, "alpha") == 0


def test_the_density_outlasts_a_stretch_in_which_pi_compacts_at_every_turn():
    pi = with_skill(1)
    grow(pi, 2)
    for turn in range(12):
        pi.compact(keep=10, phase="running")
        pi.say("", inputTokens=15_000 + 700 * turn)
        pi.add("message", message={"role": "toolResult", "content": "w" * 4_000})
    pi.restart()
    pi.window = 30_000
    assert "2.0 bytes a token" in " ".join(pi.command("list").split())


@pytest.mark.parametrize(
    ("longest", "request_size", "output", "windows"),
    [
        (8_000, 32_700, 68, [32_768]),
        (8_000, 32_700, 7_999, []),
        (8_000, 32_700, 5_555, []),
        (32_000, 32_700, 4_096, []),
        (32_000, 32_700, 4_095, []),
        (8_000, 95_000, 900, []),
        (8_000, 0, 0, []),
        (8_000, 32_700, 0, []),
    ],
    ids=[
        "at the true window",
        "at the model's maxTokens",
        "near the model's maxTokens",
        "at the server's own cap",
        "a token short of that cap",
        "at what Pi asked for",
        "no usage",
        "no output reported",
    ],
)
def test_a_cut_answer_shows_a_smaller_window_only_if_nothing_else_explains_it(
    longest, request_size, output, windows
):
    pi = with_skill(1)
    pi.longest_answer = longest
    pi.say("I", stopReason="length", inputTokens=request_size, outputTokens=output)
    pi.announce("session_before_compact", "overflow", "ended")
    assert [entry["data"]["tokens"] for entry in pi.stored("ceiling")] == windows
