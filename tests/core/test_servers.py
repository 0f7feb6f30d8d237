"""Servers that drop messages, state their window, or count the answer against the window."""

import pytest

from fake_pi import PIS_OWN, FakePi, held
from skill_reinject.core.budget import true_window

LLAMA_CPP = "request (34406 tokens) exceeds the available context size (32768 tokens)"
SAWTOOTH = (31_000, 32_400, 31_700, 32_100, 31_200, 32_300)


def working(window=128_000, **options):
    pi = FakePi(window, **options)
    pi.loaded_compaction = PIS_OWN
    pi.write("alpha")
    pi.begin(pi.block("alpha"))
    return pi


def steps(pi, *inputs, prune=0, size=4_000, **fields):
    """Tool calls with results of this many bytes. Each answer reports the given input."""
    for number, tokens in enumerate(inputs):
        pi.run_tool("bash", "o" * size, command="true")
        pi.branch[-2]["message"] |= {"inputTokens": tokens, **fields}
        pi.request(prune * (number + 1))


# A server that drops messages.


def test_an_input_that_has_not_grown_over_16_000_bytes_shows_the_window():
    pi = working()
    steps(pi, *SAWTOOTH[:5])
    assert (pi.warnings, pi.window_in_use) == ([], 128_000)
    steps(pi, SAWTOOTH[5])
    assert (pi.window_in_use, pi.fit) == (32_400, (8_100, 4_050))
    assert pi.footer == "skills on·1 (server drops messages)"
    pi.compact(phase="running")
    assert held(pi.request(), "alpha") == 1
    assert pi.footer == "skills on·1"
    (warning,) = pi.warnings
    assert "Pi now uses 32,400" in warning
    assert "OLLAMA_CONTEXT_LENGTH" in warning


def with_a_large_system_prompt(pi):
    pi.system_prompt = "p..." * 22_000


def with_an_extension_that_sees_the_payload(pi):
    call = pi._call
    filters = [{"id": "trimmer", "name": "trimmer", "seesPayload": True}]
    pi._call = lambda event, **facts: call(event, **facts, filters=filters)


@pytest.mark.parametrize(
    ("inputs", "prepare"),
    [
        ([4_096] * 6, lambda pi: None),
        (SAWTOOTH, lambda pi: setattr(pi, "has_a_price", True)),
        (SAWTOOTH, lambda pi: setattr(pi, "loaded_compaction", PIS_OWN | {"enabled": False})),
        (SAWTOOTH, with_a_large_system_prompt),
        (SAWTOOTH, with_an_extension_that_sees_the_payload),
    ],
    ids=["tiny", "priced", "no compaction", "no room", "payload"],
)
def test_where_acting_could_do_harm_it_is_only_reported(inputs, prepare):
    pi = working()
    prepare(pi)
    steps(pi, *inputs, *inputs)
    assert (pi.window_in_use, pi.fit) == (128_000, (None, None))
    pi.restart()
    assert "drops old messages" in pi.command("status")
    (warning,) = pi.warnings
    assert "contextWindow" in warning


@pytest.mark.parametrize(
    "between",
    [
        lambda pi: pi.begin("Steer."),
        lambda pi: pi.compact(keep=9),
        lambda pi: pi.add("context_edit"),
        lambda pi: pi.say("", stopReason="error"),
        lambda pi: setattr(pi, "model", pi.model + "+"),
        lambda pi: pi.add("message", message={"role": "toolResult", "content": "", "images": 1}),
    ],
    ids=["a steer", "a compaction", "an edit", "an error", "another model", "an image"],
)
def test_whatever_can_shrink_a_healthy_servers_count_starts_a_new_row(between):
    pi = working()
    for tokens in (39_000, 38_000, 37_000, 36_000):
        steps(pi, tokens, size=20_000)
        between(pi)
    pi.refresh()
    assert (pi.warnings, pi.window_in_use) == ([], 128_000)


def test_a_gateway_with_two_back_ends_is_not_blamed():
    pi = working()
    for turn in range(8):
        back_end = {"responseModel": f"model-{turn % 2}"}
        steps(pi, (40_000 + 5_000 * turn) // (1 + turn % 2), size=20_000, **back_end)
    assert (pi.warnings, pi.window_in_use) == ([], 128_000)


def test_falls_between_small_results_are_no_proof():
    pi = working()
    steps(pi, *range(30_000, 20_000, -1_000), size=1_000)
    assert pi.warnings == []


def test_a_pruners_cuts_are_not_blamed_on_the_server_even_after_a_restart():
    pi = working()
    steps(pi, *range(29_000, 29_010))
    steps(pi, 29_500, 28_000, 27_000, 26_000, 25_000, 24_000, prune=2)
    pi.restart()
    pi.refresh()
    assert (pi.warnings, pi.window_in_use) == ([], 128_000)


def test_it_ends_when_the_servers_window_is_raised():
    pi = working()
    steps(pi, *[4_000] * 6, 9_000)
    assert pi.footer == "skills on·1"


def test_a_larger_input_from_before_the_model_was_selected_is_not_the_window():
    pi = working()
    steps(pi, 60_000)
    pi.begin("The server has less memory now.")
    pi.selected_at = pi.clock()
    steps(pi, *SAWTOOTH)
    assert pi.window_in_use == 32_400


# A refusal.


@pytest.mark.parametrize(
    ("error", "window"),
    [
        (f'400 {{"error":{{"message":"{LLAMA_CPP}, try increasing it"}}}}', 32_768),
        ("This model's maximum context length is 40960 tokens. However, you requested 5", 40_960),
        ("Input length (70000) exceeds model's maximum context length (65536).", 65_536),
        ("The input (9 tokens) is longer than the model's context length (49152 tokens).", 49_152),
        ("The count exceeds the model's maximum context length of 131,072 tokens.", 131_072),
        ("However, the model is loaded with context length of only 16384 tokens", 16_384),
        ("greater than the context length (n_keep: 9000>= n_ctx: 8192)", 8_192),
        ("Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)", 7_424),
        ("prompt is too long: 213462 tokens > 200000 maximum", 200_000),
        ("Your input exceeds the context window of this model", None),
        ("Rate limit reached: Limit 30000, Requested 34406 tokens", None),
        ("max_tokens: 64000 > 32000, which is the maximum allowed", None),
    ],
)
def test_the_wordings_that_state_a_window(error, window):
    assert true_window.stated_in(error) == window


def refused(words, pi=None, **options):
    pi = pi or working(**options)
    pi.say("Working.", inputTokens=30_000)
    pi.refuse(words)
    pi.compact(reason="overflow")
    return pi


def test_a_stated_window_is_used_and_told_once_in_plain_words():
    pi = refused(f'400 {{"error":{{"message":"{LLAMA_CPP}"}}}}')
    pi.restart()
    assert held(pi.prompt(), "alpha") == 1
    assert (pi.window_in_use, pi.fit) == (32_768, (8_192, 4_096))
    assert pi.stored("ceiling") == []
    (warning,) = pi.warnings
    assert "contextWindow in models.json to 32768, and then select the model again" in warning
    assert "{" not in warning


def test_users_of_pis_llama_cpp_provider_are_not_sent_to_models_json():
    pi = working()
    pi.model = "llama.cpp/coder"
    (warning,) = refused(LLAMA_CPP, pi).warnings
    assert "/llama" in warning
    assert "models.json" not in warning


@pytest.mark.parametrize(
    "end", [lambda pi: pi.command("off"), lambda pi: setattr(pi, "selected_at", pi.clock())]
)
def test_the_learnt_window_ends(end):
    pi = refused(LLAMA_CPP)
    end(pi)
    pi.refresh()
    assert (pi.window_in_use, pi.fit) == (128_000, (None, None))


def test_it_is_for_that_model_only_and_never_raises_a_window():
    pi = refused(LLAMA_CPP)
    pi.model = "fake/other"
    pi.refresh()
    assert pi.window_in_use == 128_000
    assert refused(LLAMA_CPP, window=24_576).window_in_use == 24_576


def test_a_stated_window_under_16_000_is_only_reported():
    pi = refused(LLAMA_CPP.replace("32768", "8192"))
    assert pi.window_in_use == 128_000
    (warning,) = pi.warnings
    assert "has a window of 8,192 tokens" in warning


def test_any_other_refusal_is_quoted_without_its_json():
    pi = refused('400 {"error":{"code":400,"message":"Too many tokens: \x1b[2J31000"}}')
    assert pi.window_in_use == 128_000
    (warning,) = pi.warnings
    assert 'with the words "Too many tokens: \\x1b[2J31000".' in warning


@pytest.mark.parametrize("spelled", ["65536 tokens", "65,536.", "(65536)"])
def test_words_that_hold_the_declared_window_teach_nothing(spelled):
    pi = refused(f"The maximum context length is {spelled} You asked for 67519.", window=65_536)
    assert pi.warnings == []
    assert pi.stored("ceiling") == []


@pytest.mark.parametrize("number", ["165536", "655360", "1,065,536"])
def test_a_longer_number_is_not_the_declared_window(number):
    assert refused(f"Too many tokens: {number}", window=65_536).stored("ceiling")


def test_a_limit_ends_once_the_window_that_the_server_named_is_declared():
    pi = refused("Too many tokens for a window of 32768.")
    pi.window = 32_768
    pi.prompt()
    assert pi.last("ceiling")["data"]["ended"]


# Pi counts our text.


def with_a_large_skill(rules="r..." * 6_000):
    pi = working()
    pi.longest_answer = 128_000
    pi.write("large", rules)
    pi.tool("bash", "Output.", command="true")
    return pi


def test_a_pin_in_mid_run_goes_at_once_and_is_counted_until_an_answer_follows():
    pi = with_a_large_skill()
    pi.emit({"type": "command", "text": "pin large"}, phase="running")
    for _ in range(2):
        assert held(pi.request(), "large") == 1
        assert pi.uncounted == pytest.approx(6_080, abs=30)
        pi.say("", stopReason="error")
    pi.tool("bash", "Output.", command="true")
    assert pi.uncounted == 0


@pytest.mark.parametrize(("rules", "tokens"), [("r..." * 6_000, 0), ("規" * 8_000, 3_700)])
def test_of_text_in_a_prompt_only_what_pi_miscounts_is_added(rules, tokens):
    pi = with_a_large_skill(rules)
    pi.say("Done.")
    pi.command("pin large")
    assert held(pi.begin("Go on.")[-1:], "large") == 1
    assert pi.uncounted == pytest.approx(tokens, abs=30)


def test_text_that_is_taken_out_is_no_longer_counted():
    pi = with_a_large_skill()
    pi.say("Done.")
    pi.command("pin large")
    pi.prompt()
    pi.command("forget large")
    pi.begin("Go on.")
    assert pi.uncounted == pytest.approx(-6_080, abs=30)
