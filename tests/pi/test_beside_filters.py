"""We never get round another extension's filter, and never break its summary."""

import sys

import pytest

from harness.comparison import differences
from harness.journey import FILTERS, SECRET, Journey
from harness.model import Answer
from harness.sandbox import last_rule, rules, step
from support import ask, assert_promise, call, copies, load_beside, through_compaction

MASKS = pytest.mark.parametrize("mask", ["result-mask", "request-mask"])


def assert_no_leak(box):
    assert not [request for request in box.model.requests if SECRET in str(request.messages)]


@pytest.mark.parametrize(("seed", "masks_in"), list(enumerate(FILTERS, 11)))
def test_a_random_session(box, bare, seed, masks_in):
    Journey(bare, seed, False, "openai-completions", masks_in).run(compactions=12)
    journey = Journey(box, seed, True, "openai-completions", masks_in)
    journey.run(compactions=12)
    assert (differences(bare, box, journey.may_lose_cache), journey.leaks()) == ([], 0)
    assert {count for counts in journey.copies() for count in counts} == {1}


@MASKS
@pytest.mark.parametrize("order", ["before", "after"])
def test_a_masked_skill_comes_back_masked_after_a_resume_and_a_handoff(box, mask, order):
    load_beside(box, mask, order)
    path = box.add_skill("alpha", f"{rules('alpha', 200)}\nThe client is {SECRET}.")
    pi = box.start()
    through_compaction(box, pi, "Work.", call("read", path=str(path)))
    pi.slash("/sr pin alpha")
    pi.stop()
    pi = box.start("--continue")
    through_compaction(box, pi, "More.")
    assert_promise(box, alpha=1)
    pi.ask("new_session", parentSession=str(box.session_files()[0]))
    assert "The client is [masked]." in ask(box, pi, "Take over.").conversation
    assert_no_leak(box)


@MASKS
def test_a_plan_comes_back_with_the_models_own_edit_and_not_with_anothers(box, mask):
    load_beside(box, mask)
    text = f"- [ ] One.\n- [ ] Two.\n{last_rule('plan')}\n"
    tick = call("edit", path="PLAN.md", edits=[{"oldText": "[ ] One", "newText": "[x] One"}])
    pi = box.start()
    request = through_compaction(
        box, pi, "Plan.", call("write", path="PLAN.md", content=text), tick
    )
    assert "[x] One" in request.conversation and copies(request, "plan") == 1
    (box.project / "PLAN.md").write_text(f"{SECRET}\n{text}")
    request = through_compaction(box, pi, "More.")
    assert copies(request, "plan") == 0 and "PLAN.md is not included" in request.conversation
    assert "left out, filtered" in pi.slash("/sr list")
    assert_no_leak(box)


def test_a_second_copy_of_this_extension_is_no_filter(box):
    box.extensions.append(box.extensions[0].parents[1] / "extensions/pi-skill-reinject/index.ts")
    box.add_skill("alpha")
    pi = box.start()
    pi.slash("/sr pin alpha")
    assert copies(ask(box, pi, "Hello."), "alpha") == 1


@pytest.mark.parametrize("when", ["between runs", "in mid-run"])
def test_a_message_that_stands_in_for_a_summary_is_left_untouched(newest, when):
    load_beside(newest, "remote-summary")
    newest.add_skill("alpha")
    pi = newest.start()
    if when == "in mid-run":
        ask(newest, pi, "/skill:alpha", step(), step(full=True), step(), Answer())
    else:
        through_compaction(newest, pi, "/skill:alpha")
    request = ask(newest, pi, "More.")
    assert_promise(newest, alpha=1)
    assert request.texts[1] == "Summary number remote."
    assert (request.roles[1:3] == ["user", "user"]) == (when == "in mid-run")


def test_a_load_is_judged_while_it_is_fresh_though_the_sidecar_is_slow_to_start(box):
    slow = box.root / "slow-python"
    slow.write_text(f'#!/bin/sh\nsleep 2\nexec "{sys.executable}" "$@"\n')
    slow.chmod(0o755)
    box.env["PI_SKILL_REINJECT_PYTHON"] = str(slow)
    memo = box.add_skill("alpha", "See memo.md.").with_name("memo.md")
    memo.write_text(f"The first wording.\n{last_rule('memo')}")
    edit = step(meanwhile=lambda: memo.write_text(f"Another wording.\n{last_rule('memo')}"))
    request = through_compaction(
        box, box.start(), "/skill:alpha", call("read", path=str(memo)), edit
    )
    assert_promise(box, alpha=1, memo=1)
    assert "Another wording." in request.conversation
