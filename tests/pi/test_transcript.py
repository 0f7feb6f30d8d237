"""Pi never sees a message of ours, so nothing that it works out from its transcript changes."""

import pytest

from harness.comparison import differences
from harness.model import Answer
from harness.sandbox import LONG_TEXT, OVERFLOW, last_word, step
from support import (
    ask,
    assert_promise,
    copies,
    load_beside,
    must_alternate,
    through_compaction,
)


def test_the_session_goes_on_after_we_are_uninstalled(newest):
    newest.model.refuses = must_alternate
    newest.add_skill("alpha")
    pi = newest.start()
    ask(newest, pi, "/skill:alpha", step(), step(full=True), step(), Answer())
    pi.stop()
    newest.extensions = []
    assert ask(newest, newest.start("--continue"), "More.").texts[-1] == "More."
    assert newest.model.refused == []


def test_compact_soon_after_a_restore_has_nothing_to_compact(box, bare):
    for sandbox in (bare, box):
        sandbox.configure({"keepRecentTokens": 1_000}, enabled=True)
        sandbox.add_skill("alpha", "Rule. " * 2_000)
        pi = sandbox.start()
        ask(sandbox, pi, "/skill:alpha")
        ask(sandbox, pi, LONG_TEXT + LONG_TEXT[:1_200], Answer(reported_tokens=53_000))
        ask(sandbox, pi, "And then?")
        with pytest.raises(RuntimeError, match="Nothing to compact"):
            pi.ask("compact")
    assert differences(bare, box) == []
    assert_promise(box, alpha=1)


def test_a_command_just_before_the_first_kept_prompt_splits_no_turn(box, bare):
    for sandbox in (bare, box):
        sandbox.add_skill("alpha")
        pi = sandbox.start()
        ask(sandbox, pi, "/skill:alpha", last_word())
        if sandbox is box:
            pi.slash("/sr on")
        ask(sandbox, pi, LONG_TEXT, Answer(reported_tokens=53_000))
        ask(sandbox, pi, "And then?")
    assert (differences(bare, box), box.model.summaries) == ([], 1)


def test_a_prompt_that_overflows_is_summarised_as_in_bare_pi(box, bare):
    for sandbox in (bare, box):
        sandbox.add_skill("alpha")
        pi = sandbox.start()
        through_compaction(sandbox, pi, "/skill:alpha")
        ask(sandbox, pi, LONG_TEXT * 2, Answer(error=OVERFLOW), Answer())
    assert differences(bare, box) == []
    assert_promise(box, alpha=1)


def test_a_router_reads_the_users_message(newest):
    load_beside(newest, "virtual-model")
    newest.add_skill("alpha")
    pi = newest.start("--model", "virtual/front")
    ask(newest, pi, "/skill:alpha", step(), step(full=True), step(), Answer())
    assert_promise(newest, alpha=1)
    routed = (newest.project / "routed.log").read_text()
    assert routed.count("\n") >= 4
    assert "Skills restored" not in routed


def test_a_dropped_restore_is_reported_beside_an_extension_that_changes_the_context(box):
    load_beside(box, "own-payload")
    load_beside(box, "reminder")
    box.add_skill("alpha")
    pi = box.start()
    assert copies(through_compaction(box, pi, "/skill:alpha"), "alpha") == 0
    (warning,) = pi.notices()
    assert "The model did not get alpha" in warning
    assert "not delivered" in pi.slash("/sr list")


def test_without_python_a_restore_keeps_its_place_in_an_earlier_prompt(box):
    box.add_skill("alpha")
    pi = box.start()
    ask(box, pi, "Hello.")
    pi.slash("/sr pin alpha")
    before = ask(box, pi, "Use it.")
    pi.stop()
    box.env["PI_SKILL_REINJECT_PYTHON"] = str(box.root / "absent")
    after = ask(box, box.start("--continue"), "More.")
    assert after.extends(before)
    assert "pinned by the user: alpha." in after.texts[3]
