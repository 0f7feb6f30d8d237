"""Servers that drop messages, refuse a request, or count the answer against the window."""

import pytest

from fake_pi import FakePi, held

LLAMA_CPP = "request (34406 tokens) exceeds the available context size (32768 tokens)"


def working(**options):
    pi = FakePi(**options)
    pi.write("alpha")
    pi.begin(pi.block("alpha"))
    return pi


def steps(pi, *inputs, prune=0):
    """Tool calls, each of whose answers reports the given input."""
    for number, tokens in enumerate(inputs):
        pi.run_tool("bash", "Output. " * (number + 1), command="true")
        pi.branch[-2]["message"]["inputTokens"] = tokens
        pi.request(prune * (number + 1))


def test_two_falls_are_told_once_and_nothing_says_that_all_is_well():
    pi = working()
    steps(pi, 15_706, 14_846, 16_368)
    assert pi.warnings == []
    steps(pi, 16_036, 15_000, 14_000)
    (warning,) = pi.warnings
    assert "16,368 tokens" in warning
    assert "OLLAMA_CONTEXT_LENGTH" in warning
    assert pi.footer == "skills on·1 (server drops messages)"
    assert "may be dropped" in pi.command("list")
    assert "drops old messages" in pi.command("status")
    assert pi.stored("ceiling") == []


@pytest.mark.parametrize(
    "between",
    [
        lambda pi: pi.begin("Steer."),
        lambda pi: pi.compact(keep=9),
        lambda pi: pi.add("context_edit"),
        lambda pi: pi.say("", stopReason="error"),
        lambda pi: setattr(pi, "model", pi.model + "+"),
    ],
)
def test_a_fall_counts_only_where_a_request_extends_the_last(between):
    pi = working()
    for tokens in (9_000, 8_000, 7_000, 6_000):
        steps(pi, tokens)
        between(pi)
    pi.refresh()
    assert pi.warnings == []


def test_a_compaction_between_two_falls_starts_the_count_again():
    pi = working()
    steps(pi, 9_000, 8_000)
    pi.compact(keep=9)
    steps(pi, 9_000, 8_000)
    assert pi.warnings == []


def test_a_pruners_cuts_are_not_blamed_on_the_server_even_after_a_restart():
    pi = working()
    steps(pi, *range(9_000, 9_010))
    steps(pi, 9_500, 8_000, 7_000, 6_000, prune=2)
    pi.restart()
    pi.refresh()
    assert pi.warnings == []


def test_it_ends_when_the_servers_window_is_raised():
    pi = working()
    steps(pi, 4_000, 3_900, 3_800, 9_000)
    assert pi.footer == "skills on·1"


def test_it_ends_when_the_true_window_is_declared_and_pi_has_compacted():
    pi = working()
    steps(pi, 16_000, 15_900, 15_800)
    pi.compact()
    assert "drops" in pi.footer
    pi.window = 16_384
    pi.refresh()
    assert pi.footer == "skills on·1"


def refused(words, window):
    pi = working(window=window)
    pi.say("Working.", inputTokens=30_000)
    pi.refuse(words)
    pi.compact(reason="overflow")
    return pi


def test_a_refusal_is_told_in_the_servers_words():
    pi = refused(f"{LLAMA_CPP}\x1b[2J", window=128_000)
    (warning,) = pi.warnings
    assert LLAMA_CPP in warning
    assert "\x1b" not in warning
    assert "about" not in warning


@pytest.mark.parametrize("spelled", ["65536 tokens", "65,536.", "(65536)"])
def test_words_that_hold_the_declared_window_teach_nothing(spelled):
    pi = refused(f"The maximum context length is {spelled} You asked for 67519.", window=65_536)
    assert pi.warnings == []
    assert pi.stored("ceiling") == []


@pytest.mark.parametrize("number", ["165536", "655360", "1,065,536"])
def test_a_longer_number_is_not_the_declared_window(number):
    assert refused(f"Too many tokens: {number}", window=65_536).stored("ceiling")


def test_the_limit_ends_once_the_window_that_the_server_named_is_declared():
    pi = refused(LLAMA_CPP, window=128_000)
    pi.window = 32_768
    pi.prompt()
    assert pi.last("ceiling")["data"]["ended"]


def asking_for_the_rest(tokens, longest_answer=100_000):
    pi = working()
    pi.longest_answer = longest_answer
    pi.write("large", "r..." * tokens)
    pi.tool("bash", "Output.", command="true")
    return pi


def in_mid_run(pi, text):
    pi.emit({"type": "command", "text": text}, phase="running")
    return pi.notices[-1]


@pytest.mark.parametrize(
    ("tokens", "longest_answer", "goes_now"),
    [(6_000, 100_000, False), (3_000, 100_000, True), (6_000, 8_000, True)],
)
def test_in_mid_run_a_pin_may_take_only_pis_margin(tokens, longest_answer, goes_now):
    pi = asking_for_the_rest(tokens, longest_answer)
    answer = in_mid_run(pi, "pin large")
    assert ("with the next request" if goes_now else "with your next prompt") in answer
    assert held(pi.tool("bash", "Output.", command="true"), "large") == goes_now
    pi.say("Done.")
    request = pi.prompt()
    assert held(request, "large") == 1
    assert held(request[-1:], "large") == (not goes_now)
    assert pi.warnings == []


def test_a_small_text_does_not_wait_for_a_large_one():
    pi = asking_for_the_rest(6_000)
    pi.write("small")
    in_mid_run(pi, "pin small large")
    request = pi.request()
    assert [held(request, name) for name in ("small", "large")] == [1, 0]


def test_a_restore_that_was_made_for_a_prompt_waits_if_a_request_comes_without_one():
    pi = asking_for_the_rest(6_000)
    pi.command("pin large")
    pi.command("now large")
    assert held(pi.request(), "large") == 0
    pi.say("Done.")
    assert held(pi.prompt()[-1:], "large") == 1


def test_on_after_off_puts_the_text_after_the_last_answer():
    pi = asking_for_the_rest(6_000)
    pi.say("Done.")
    pi.load("large")
    pi.compact()
    assert held(pi.prompt()[:1], "large") == 1
    pi.command("off")
    assert held(pi.prompt(), "large") == 0
    pi.command("on")
    request = pi.prompt()
    assert held(request, "large") == held(request[-1:], "large") == 1
