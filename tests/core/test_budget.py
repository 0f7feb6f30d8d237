"""How much may be restored, and what the budget learns from the session."""

import re
from itertools import pairwise

import pytest

from fake_pi import FakePi, held

# Pi compacts at 10,000 tokens, well under the ceiling.
TEN_THOUSAND = {
    "window": 20_000,
    "compaction": {"reserveTokens": 10_000, "keepRecentTokens": 4_500},
}


def largest_restored(prepare, **options):
    """The size of the largest skill that comes back, to within ten tokens."""
    low, high = 0, 40_000
    while high - low > 10:
        size, pi = (low + high) // 2, FakePi(**options)
        pi.write("alpha", "r..." * size)
        pi.begin(pi.block("alpha"))
        pi.say("Done.", inputTokens=100)
        prepare(pi)
        low, high = (size, high) if held(pi.request(), "alpha") else (low, size)
    return low


def compact_to(pi, tokens, **how):
    pi.compact(summary="s..." * tokens, **how)


def test_half_the_room_is_spent_after_our_own_wording():
    size = largest_restored(lambda pi: compact_to(pi, 1_000), **TEN_THOUSAND)
    # The block's own lines take 35, and our words are given 210.
    assert size == pytest.approx((10_000 - 1_000 - 210) / 2 - 35, abs=15)


@pytest.mark.parametrize("bulk", ["system prompt", "tools", "images and tool calls"])
def test_everything_in_the_request_takes_from_the_room(bulk):
    def prepare(pi, tokens=0):
        pi.system_prompt = "p..." * tokens * (bulk == "system prompt")
        pi.tool_bytes = 4 * tokens * (bulk == "tools")
        pi.branch[-1]["otherBytes"] = 4 * tokens * bulk.startswith("images")
        pi.restart()
        pi.compact(keep=1)

    free = largest_restored(prepare, **TEN_THOUSAND)
    crowded = largest_restored(lambda pi: prepare(pi, 4_000), **TEN_THOUSAND)
    assert free - crowded == pytest.approx(4_000 / 2, abs=20)


def test_past_pis_threshold_nothing_is_spent_until_a_compaction_leaves_room():
    pi = FakePi(window=32_000)
    pi.write("alpha", "r..." * 100)
    pi.load("alpha")
    pi.disk.compaction = {}
    compact_to(pi, 20_000)
    assert "No room for alpha" in pi.notices[0]
    assert held(pi.prompt(), "alpha") == 0
    compact_to(pi, 6_144)
    assert held(pi.prompt(), "alpha") == 1


def test_later_in_a_run_nothing_is_spent_past_the_threshold():
    pi = FakePi(window=32_000)
    pi.disk.compaction = {}
    pi.write("alpha")
    compact_to(pi, 20_000)
    pi.say("Working.")
    pi.command("pin alpha")
    assert held(pi.request(), "alpha") == 0


def refuse(pi, accepted):
    pi.say("Working.", inputTokens=accepted)
    pi.refuse()


@pytest.mark.parametrize(("accepted", "size"), [(30_000, 4_855), (20_000, 460), (3_000, 460)])
def test_after_a_refusal_the_room_ends_at_the_largest_accepted_request(accepted, size):
    def prepare(pi):
        refuse(pi, accepted)
        pi.go_back_to(4)  # It holds on other branches too.
        compact_to(pi, 20_000)

    assert largest_restored(prepare) == pytest.approx(size, abs=15)


def test_a_refusal_at_the_declared_window_teaches_nothing():
    def prepare(pi):
        refuse(pi, accepted=100_000)
        pi.compact()

    assert largest_restored(prepare) > 31_000


def test_a_refusal_takes_out_a_restore_that_was_planned_before_it():
    pi = FakePi()
    pi.write("alpha", "r..." * 3_000)
    pi.load("alpha")
    pi.compact(reason=None)
    assert held(pi.request(), "alpha") == 1
    refuse(pi, accepted=3_100)
    assert held(pi.request(), "alpha") == 0


@pytest.mark.parametrize(
    ("answers", "sizes", "how", "loops"),
    [
        (1, (20_000, 20_000), {"reason": "manual", "fromExtension": True}, False),
        (2, (20_000, 20_000), {"reason": None}, True),
        (3, (20_000, 20_000), {"reason": None}, False),
        (1, (99_000, 99_000), {"reason": None}, False),
        (1, (99_000, 20_000), {"reason": None}, False),
        (1, (20_000, 99_000), {"reason": None}, False),
        (1, (20_000, 20_000), {"reason": "threshold"}, False),
        (1, (20_000, 20_000), {"reason": "manual"}, False),
    ],
)
def test_a_loop_is_two_close_compactions_under_pis_threshold(answers, sizes, how, loops):
    pi = FakePi(reinjectOnManualCompaction=True)
    pi.write("alpha", "r..." * 15_000)
    pi.load("alpha")
    pi.compact(size=sizes[0], **how)
    for _ in range(answers):
        pi.prompt()
    pi.compact(size=sizes[1], **how)
    assert held(pi.prompt(), "alpha") == (not loops)
    pi.restart()
    pi.compact(size=99_000)
    assert held(pi.prompt(), "alpha") == (not loops)
    assert "".join(pi.notices).count("below Pi's own threshold") == loops


@pytest.mark.parametrize("announced", [True, False])
def test_a_restore_goes_for_a_model_too_small_for_it_and_returns_for_a_large_one(announced):
    pi = FakePi()
    pi.write("alpha", "r..." * 9_000)
    pi.load("alpha")
    pi.compact(reason="threshold" if announced else None, phase="running")
    seen = []
    for pi.window in (100_000, 50_000, 8_000, 8_000, 100_000):
        seen.append(held(pi.request(), "alpha"))
    assert seen == [1, 1, 0, 0, 1]


def test_the_names_of_a_thousand_skills_do_not_overfill_a_request():
    pi = FakePi(window=20_000)
    blocks = [(pi.write(f"skill-{n}"), pi.block(f"skill-{n}"))[1] for n in range(1_000)]
    pi.prompt("\n".join(blocks))
    pi.compact()
    summary = pi.prompt()[0]
    assert len(summary) / 4 < 15_000
    assert "There is no room to name more." in summary


def test_with_an_unknown_window_the_setting_alone_is_the_budget():
    assert largest_restored(FakePi.compact, window=0, maxTokens=5_000) == pytest.approx(
        4_965, abs=15
    )


@pytest.mark.parametrize(
    ("options", "size", "fits"),
    [
        ({"maxTokens": 5_000}, 900, True),
        ({"maxTokens": 5_000}, 1_100, False),
        ({"maxTokens": 5_000, "window": 0}, 1_100, False),
        (TEN_THOUSAND, 500, True),
        (TEN_THOUSAND, 1_100, False),
    ],
)
def test_what_was_restored_earlier_counts_against_the_budget(options, size, fits):
    pi = FakePi(**options)
    for name, tokens in {"alpha": 1_000, "beta": 1_000, "gamma": 1_900}.items():
        pi.write(name, f"{name[0]}..." * tokens)
        pi.load(name)
    pi.compact(reason=None)
    pi.request()
    pi.write("late", "l..." * size)
    pi.load("late")
    request = pi.request(prune=2)
    assert [held(request, name) for name in ("alpha", "beta", "gamma", "late")] == [1, 1, 1, fits]


def test_a_restore_that_was_planned_after_a_refusal_stays():
    pi = FakePi()
    pi.write("alpha")
    pi.load("alpha")
    refuse(pi, accepted=30_000)
    pi.compact()
    first = pi.prompt()
    stored = len(pi.branch)
    assert pi.request()[: len(first)] == first
    assert len(pi.branch) == stored


def test_a_users_compact_in_mid_run_may_be_an_unknown_extensions_loop():
    pi = FakePi(reinjectOnManualCompaction=True)
    pi.write("alpha", "r..." * 15_000)
    pi.load("alpha")
    for _ in range(2):
        pi.tool("bash", "Output.", command="true")
        pi.compact(reason="manual", size=20_000, interruptedRun=True)
        request = pi.prompt()
    assert held(request, "alpha") == 0


def test_every_restore_in_the_request_counts_against_the_budget():
    pi = FakePi(maxTokens=2_500)
    for name in ("one", "two", "three"):
        pi.write(name, "r..." * 1_000)
    pi.load("one", "two", "three")
    pi.prompt()
    # Each request loses one more skill, so each restore is a message of its own.
    requests = [pi.request(prune=2 * lost) for lost in (1, 2, 3)]
    assert [held(requests[-1], name) for name in ("one", "two", "three")] == [1, 1, 0]


def test_a_pin_has_a_budget_of_its_own_only_until_the_next_compaction():
    pi = FakePi(maxTokens=1_500)
    for name in ("one", "two"):
        pi.write(name, "r..." * 1_000)
    pi.command("pin one")
    pi.prompt()
    pi.load("two")
    pi.compact(keep=2, reason=None)
    assert held(pi.request(), "one") == 1
    assert held(pi.request(prune=3), "two") == 0


def test_names_that_do_not_fit_are_left_out_and_the_model_is_told_so():
    pi = FakePi(window=6_000, maxTokens=0)
    names = [f"skill-{number}" for number in range(30)]
    for name in names:
        pi.write(name)
    pi.load(*names)
    pi.compact()
    text = pi.prompt()[0]
    named = text.count("There is no room for it.")
    assert 5 < named < 15
    assert text.endswith("There is no room to name more.")


def test_a_restore_stays_for_the_model_it_was_made_for_however_full_that_gets():
    pi = FakePi(window=10_000)
    pi.write("alpha")
    pi.load("alpha")
    pi.compact(phase="running")
    assert held(pi.tool("bash", "o..." * 9_500, command="true"), "alpha") == 1


@pytest.mark.parametrize("guard", [True, False])
def test_a_stored_restore_takes_its_room_once(guard):
    pi = FakePi(guard=guard, **TEN_THOUSAND)
    pi.write("alpha", "r..." * 2_000)
    pi.write("large", "r..." * 9_000)
    pi.load("alpha")
    pi.compact(phase="running")
    pi.request()
    pi.command("pin large")
    pi.prompt()
    # Half of the 10,000, less the wording and less alpha's 2,000.
    assert re.search(r"and 2,[6-8]\d\d are free", pi.command("list"))


def test_other_scripts_are_measured_in_bytes():
    pi = FakePi(maxTokens=2_000)
    pi.write("alpha", "規則" * 1_500)
    pi.load("alpha")
    pi.compact()
    assert held(pi.prompt(), "alpha") == 0


def test_a_model_that_has_refused_gets_a_restore_of_its_own_which_then_serves_the_others_too():
    pi = FakePi()
    pi.write("alpha")
    pi.load("alpha")
    refuse(pi, accepted=20_000)
    pi.compact()
    requests = []
    for pi.model in ["other/model", "fake/model"] * 2:
        requests.append(pi.prompt())
    assert [held(request, "alpha") for request in requests] == [1] * 4
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(requests[1:]))
