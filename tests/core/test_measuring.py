"""The budget goes by what the session has measured, and forgets what it has disproved."""

import re

import pytest

from paper_pi import PaperPi, held


def with_skill(tokens, **options):
    pi = PaperPi(**options)
    pi.write("alpha", "r..." * tokens)
    pi.load("alpha")
    return pi


def grow(pi, bytes_per_token, steps=4, size=4_000):
    for step in range(steps + 1):
        pi.say("w" * size, inputTokens=int(5_000 + step * size / bytes_per_token))


def budget(pi):
    return int(re.search(r"of about ([\d,]+)", pi.command("list"))[1].replace(",", ""))


@pytest.mark.parametrize(
    ("growth", "measured"),
    [
        ({"bytes_per_token": 2}, 2),
        ({"bytes_per_token": 1.1}, 4),
        ({"bytes_per_token": 2, "steps": 1, "size": 1_000}, 4),
        ({"bytes_per_token": 2, "steps": 50, "size": 100}, 4),
        ({"bytes_per_token": 30, "size": 40_000}, 4),
    ],
    ids=["dense", "no tokenizer's", "a small sample", "small steps", "beside a pruner"],
)
def test_density_comes_from_the_growth_between_answers_and_outlasts_a_restart(growth, measured):
    pi = PaperPi()
    grow(pi, **growth)
    pi.compact()
    pi.restart()
    pi.refresh()
    assert pi.session.branch.sizes.bytes_per_token == pytest.approx(measured, abs=0.01)


def test_a_restore_is_not_taken_for_dense_text():
    pi = with_skill(2_000)
    pi.say("w" * 8_000, inputTokens=3_000)
    pi.command("now")
    pi.say("Done.", inputTokens=3_000 + 2_000 + 2_100)
    pi.refresh()
    assert pi.session.branch.sizes.bytes_per_token == 4


def test_dense_text_shrinks_the_budget_and_the_list_says_so():
    pi = with_skill(7_000, window=21_000)
    grow(pi, 2)
    pi.compact()
    assert held(pi.prompt(), "alpha") == 0
    assert budget(pi) == pytest.approx(5_000, abs=50)
    said = " ".join(pi.command("list").split())
    assert "before Pi compacts, at 20,000 tokens" in said and "2.0 bytes a token" in said


@pytest.mark.parametrize(("longest_answer", "expected"), [(8_000, 1_270), (1_000, 2_990)])
def test_a_quarter_of_the_answers_room_is_spent_where_pis_cap_binds(longest_answer, expected):
    pi = with_skill(1, window=32_768)
    pi.disk.compaction, pi.longest_answer = {}, longest_answer
    pi.compact(summary="s..." * 20_000)
    # Pi leaves 32,768 - 4,096 - 22,860 of its tokens, which are 5,090 of ours.
    assert budget(pi) == pytest.approx(expected + 200 * (longest_answer < 2_000), abs=15)
    assert ("for its answer" in pi.command("list")) == (longest_answer > 2_000)


def test_where_the_answer_has_no_room_to_spare_not_even_our_wording_is_sent():
    pi = with_skill(1, window=32_768)
    pi.disk.compaction, pi.longest_answer = {}, 8_000
    pi.compact(summary="s..." * 24_900)
    assert [pi.prompt()[0] for _ in range(2)] == ["s..." * 24_900] * 2
    assert len(pi.stored("restore")) == 1 and "Left out alpha" in pi.warnings[0]


@pytest.mark.parametrize(
    ("error", "ceilings"),
    [
        ("413 request_too_large: Request exceeds the maximum size", 0),
        ("413 Request Entity Too Large", 0),
        ("The request body is too large: 33000000 bytes", 0),
        ("413 status code (no body)", 1),
        ("Request body too large for this model. Max size: 8000 tokens.", 1),
    ],
)
def test_an_error_about_bytes_says_nothing_about_tokens(error, ceilings):
    pi = with_skill(1)
    pi.refuse(error)
    assert len(pi.stored("ceiling")) == ceilings


def test_the_refused_size_is_the_providers_count_even_after_pi_has_edited_the_context():
    pi = with_skill(1)
    pi.say("Working.", inputTokens=30_000)
    pi.say("", stopReason="error", errorMessage="prompt is too long", isOverflow=True)
    pi.add("context_edit")
    pi.refresh()
    assert pi.last("ceiling")["data"]["tokens"] == pytest.approx(30_000, abs=10)


def test_an_overflows_ceiling_ends_and_what_it_kept_out_comes_with_the_next_prompt():
    pi = with_skill(3_000)
    pi.say("w..." * 40_000, inputTokens=3_100)
    pi.refuse()
    pi.compact(phase="running")
    first = pi.request()
    pi.say("Working.", inputTokens=43_000)
    assert "The model refused" in pi.command("list")
    pi.say("Working.", inputTokens=43_200)
    in_the_run = [pi.request() for _ in range(2)][-1]
    assert in_the_run[: len(first)] == first and held(in_the_run, "alpha") == 0
    later = pi.prompt()
    assert later[: len(in_the_run)] == in_the_run and held(later[-1:], "alpha") == 1
    pi.go_back_to(2)
    assert budget(pi) == 32_000


@pytest.mark.parametrize(("grown_to", "copies"), [(25_000, 0), (30_000, 1)])
def test_a_loops_ceiling_ends_once_the_context_has_grown_well_past_it(grown_to, copies):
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
