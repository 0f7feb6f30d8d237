"""Each row of the delivery table, judged by what the model receives."""

import sys

import pytest

from harness.model import Answer
from harness.sandbox import LONG_TEXT, OVERFLOW, last_word, step
from support import (
    ONLY_NEWEST,
    ask,
    assert_promise,
    branches,
    copies,
    load_beside,
    stored,
    through_compaction,
)

ORDERS = pytest.mark.parametrize("order", ["before", "after"])


def test_after_the_last_answer_it_waits_for_the_prompt_and_goes_in_the_summary(box):
    box.add_skill("alpha")
    request = through_compaction(box, box.start(), "/skill:alpha delete the staging database")
    assert_promise(box, alpha=1)
    assert branches(box) == ["defer"]
    assert request.texts[-1] == "And then?"
    assert "\nSkills restored: alpha.\n" in request.parts[1][2]
    assert "staging database" not in request.conversation


def test_between_turns_it_steers(newest):
    newest.add_skill("alpha")
    ask(newest, newest.start(), "/skill:alpha", step(), step(full=True), step(), Answer())
    assert_promise(newest, alpha=1)
    assert branches(newest) == ["steer"]


def test_without_the_guard_it_is_pis_own_steer(newest):
    newest.configure(enabled=True, guard=False)
    newest.add_skill("alpha")
    pi = newest.start()
    ask(newest, pi, "/skill:alpha", step(), step(full=True), step(), Answer())
    assert [entry["type"] for entry in stored(newest, "restore")] == ["custom_message"]
    through_compaction(newest, pi, "More.")
    assert_promise(newest, alpha=1)
    assert branches(newest) == ["steer", "defer"]


def test_before_an_overflow_retry_it_steers(box):
    box.add_skill("alpha")
    ask(box, box.start(), "/skill:alpha", step(), step(), Answer(error=OVERFLOW), Answer())
    assert_promise(box, alpha=1)
    assert branches(box) == ["steer"]


@ONLY_NEWEST
def test_a_prompt_that_loads_the_skill_itself_gets_no_second_copy(box):
    box.add_skill("alpha")
    box.add_skill("beta")
    pi = box.start()
    ask(box, pi, "/skill:beta")
    ask(box, pi, "/skill:alpha", step(), last_word(full=True))
    ask(box, pi, "/skill:alpha again")
    assert_promise(box, alpha=1, beta=1)


@ONLY_NEWEST
def test_immediate_stores_the_restore_before_any_prompt(box):
    box.configure(enabled=True, integration="immediate")
    box.add_skill("alpha")
    pi = box.start()
    ask(box, pi, "/skill:alpha", step(), last_word(full=True))
    assert (branches(box), len(stored(box, "restore"))) == (["immediate"], 1)
    ask(box, pi, "And then?")
    assert_promise(box, alpha=1)


def test_print_mode_prints_its_answer_even_with_immediate(box):
    box.configure(enabled=True, integration="immediate", debug=True)
    path = box.add_skill("alpha", under=box.root / "far away")
    box.model.will_say(step(), last_word(full=True), Answer("Second."))
    first = box.run("-p", "--skill", str(path), "/skill:alpha")
    assert first.stdout.strip() == LONG_TEXT.strip()
    assert "deliveryBranch: defer" in first.stderr
    assert box.run("-p", "--continue", "Go on.").stdout == "Second.\n"
    assert_promise(box, alpha=1)


def test_the_users_compact_keeps_the_skills(box):
    box.add_skill("alpha")
    pi = box.start()
    ask(box, pi, "/skill:alpha", step(), last_word())
    pi.ask("compact")
    ask(box, pi, "And then?")
    assert_promise(box, alpha=1)
    assert pi.notices() == []


@ONLY_NEWEST
def test_with_manual_off_the_users_compact_is_left_alone_until_now(box):
    box.configure(enabled=True, reinjectOnManualCompaction=False)
    box.add_skill("alpha")
    pi = box.start()
    ask(box, pi, "/skill:alpha", step(), last_word())
    pi.ask("compact")
    assert pi.notices() == [
        "skill-reinject: Not kept after your /compact: alpha. To restore it: /skill-reinject now"
    ]
    request = ask(box, pi, "And then?")
    assert copies(request, "alpha") == 0
    assert 'Not included: the skill "alpha"' in request.conversation
    pi.wait_for_footer("skills on·1 (1 lost)")
    assert "The model gets alpha" in pi.slash("/sr now")
    pi.wait_for_footer("skills on·1")
    assert (copies(ask(box, pi, "And now?"), "alpha"), box.model.surprises) == (1, 0)


def test_now_in_the_middle_of_a_turn_starts_nothing_and_splits_no_tool_call(box):
    box.configure()
    box.add_skill("alpha")
    pi = box.start()
    through_compaction(box, pi, "/skill:alpha")
    ask(box, pi, "Work.", step(meanwhile=lambda: pi.slash("/sr now")), Answer())
    request = ask(box, pi, "Again.")
    roles = [message["role"] for message in request.messages]
    assert all(roles[n - 1] == "assistant" for n, role in enumerate(roles) if role == "tool")
    assert (copies(request, "alpha"), box.model.surprises) == (1, 0)


@ONLY_NEWEST
def test_off_says_what_was_dropped_and_on_brings_it_back(box):
    box.configure()
    box.add_skill("alpha")
    pi = box.start()
    assert copies(through_compaction(box, pi, "/skill:alpha"), "alpha") == 0
    assert "does not have alpha. To send it: /skill-reinject on" in pi.notices()[0]
    pi.slash("/sr on")
    assert copies(ask(box, pi, "And now?"), "alpha") == 1


def test_a_compaction_extension_is_inferred_and_the_hint_comes_once_ever(box):
    load_beside(box, "auto-compact")
    box.configure(enabled=True, debug=True, compaction={"reserveTokens": 2_000})
    box.add_skill("alpha")
    pi = box.start()
    assert "auto-compact detected" in pi.slash("/sr")
    box.model.will_say(step(), step(full=True))
    box.model.improvise = lambda request: Answer("Resumed." if request.summary else "Too early.")
    pi.post("prompt", message="/skill:alpha")
    pi.first(lambda event: event["type"] == "agent_end" and "Resumed." in str(event))
    assert_promise(box, alpha=1)
    assert box.model.requests[-1].texts[-1] == "Resume the work."
    told = "\n".join(pi.notices())
    assert "compactionSource: auto\n  sourceInferred: true\n  deliveryBranch: defer" in told
    assert told.count("both active") == 1
    assert "both active" not in box.start().slash("/sr")


@ONLY_NEWEST
def test_an_extensions_own_summary_makes_a_manual_compaction_automatic(box):
    box.configure(enabled=True, reinjectOnManualCompaction=False)
    load_beside(box, "own-summary")
    box.add_skill("alpha")
    pi = box.start()
    ask(box, pi, "/skill:alpha", step(), last_word())
    pi.ask("compact")
    ask(box, pi, "And then?")
    assert_promise(box, alpha=1)


@ORDERS
def test_a_pruner_is_made_up_for_across_resume_and_edits_until_the_original_is_back(box, order):
    load_beside(box, "pruner", order)
    path = box.add_skill("alpha", "The first wording.")
    pi = box.start()
    pi.slash("/sr")
    ask(box, pi, "/skill:alpha")
    request = ask(box, pi, "Prune.", step(), Answer())
    assert "Skills restored: alpha." in request.texts[1]
    pi.stop()
    original = path.read_bytes()
    box.add_skill("alpha", "A later wording.")
    pi = box.start("--continue")
    ask(box, pi, "More.")
    assert_promise(box, alpha=1)
    path.write_bytes(original)
    request = ask(box, pi, "Unprune.")
    assert copies(request, "alpha") == 1
    assert "Skills restored" not in request.conversation


@ONLY_NEWEST
def test_a_pruned_request_waits_for_a_sidecar_that_is_still_starting(box):
    load_beside(box, "pruner", "after")
    slow = box.root / "slow-python"
    slow.write_text(f'#!/bin/sh\nsleep 2\nexec "{sys.executable}" "$@"\n')
    slow.chmod(0o755)
    box.env["PI_SKILL_REINJECT_PYTHON"] = str(slow)
    box.add_skill("alpha")
    box.model.will_say(Answer(), Answer())
    box.run("-p", "/skill:alpha", "Prune.")
    assert_promise(box, alpha=1)


@ORDERS
def test_another_extensions_steer_costs_no_extra_request(newest, order):
    load_beside(newest, "nudger", order)
    newest.add_skill("alpha")
    request = ask(newest, newest.start(), "/skill:alpha", step(), step(full=True), Answer())
    assert_promise(newest, alpha=1)
    assert (branches(newest), request.texts[-1]) == (["steer"], "CI is green.")


def test_the_users_steer_stays_last(newest):
    newest.add_skill("alpha")
    pi = newest.start()
    full = step(full=True, meanwhile=lambda: pi.ask("steer", message="Use spaces."))
    assert ask(newest, pi, "/skill:alpha", step(), full, Answer()).texts[-1] == "Use spaces."
    assert_promise(newest, alpha=1)


def test_a_follow_up_queued_during_the_last_compaction_has_the_skill(box):
    box.add_skill("alpha")
    pi = box.start()

    def follow_up(_):
        if box.model.summaries == 1:
            pi.ask("follow_up", message="One more thing.")
        return ""

    box.model.adds_to_summary = follow_up
    request = ask(box, pi, "/skill:alpha", step(), last_word(full=True), Answer())
    assert request.texts[-1] == "One more thing."
    ask(box, pi, "And then?")
    assert_promise(box, alpha=1)


def test_esc_during_a_steer_leaves_one_copy(newest):
    load_beside(newest, "escape", "after")
    newest.add_skill("alpha")
    pi = newest.start()
    ask(newest, pi, "/skill:alpha", step(), step(full=True))
    assert ask(newest, pi, "Sorry, go on.").texts[-1] == "Sorry, go on."
    assert_promise(newest, alpha=1)


def test_a_compaction_without_an_event_is_guarded_and_reported(newest):
    load_beside(newest, "quiet-compaction", "after")
    newest.add_skill("alpha")
    pi = newest.start()
    ask(newest, pi, "/skill:alpha", step(), step(full=True), step(), Answer())
    request = ask(newest, pi, "And then?")
    assert_promise(newest, alpha=1)
    assert "Summary number" in request.parts[1][1]
    assert "Skills restored" in request.parts[1][2]
    assert branches(newest) == ["guard"]


def test_a_virtual_model_is_guarded_within_the_routed_models_window(newest):
    load_beside(newest, "virtual-model")
    newest.add_skill("alpha")
    newest.add_skill("huge", "Rule. " * 19_000)  # Within maxTokens, over half of this window.
    pi = newest.start("--model", "virtual/front")
    ask(newest, pi, "/skill:huge")
    ask(newest, pi, "/skill:alpha", step(), step(full=True), Answer())
    assert_promise(newest, alpha=1, huge=0)
    assert branches(newest) == ["steer"]


@ONLY_NEWEST
def test_a_switch_to_a_small_model_is_not_jammed_by_a_stored_restore(box):
    box.offer_models(scripted=64_000, small=16_000)
    box.configure(enabled=True, compaction={"enabled": False, "reserveTokens": 2_000})
    box.add_skill("big", "Rule. " * 11_000)
    box.add_skill("alpha")
    pi = box.start()
    ask(box, pi, "/skill:big")
    ask(box, pi, "/skill:alpha", step(), last_word())
    pi.ask("compact")
    pi.slash("/sr now")
    pi.ask("set_model", provider="sandbox", modelId="small")
    request = ask(box, pi, "And then?")
    assert (copies(request, "big"), copies(request, "alpha")) == (0, 1)
    assert "big/SKILL.md. There is no room" in request.conversation


def test_tree_follows_the_branch_and_keeps_the_override(box):
    load_beside(box, "loaders")
    box.configure()
    box.add_skill("alpha")
    box.add_skill("beta")
    pi = box.start()
    ask(box, pi, "/skill:alpha")
    ask(box, pi, "/skill:beta")
    pi.slash("/sr on")
    pi.slash(f"/go-to {pi.ask('get_fork_messages')['messages'][1]['entryId']}")
    pi.wait_for_footer("skills on·1")
    through_compaction(box, pi, "Another way.")
    assert_promise(box, alpha=1, beta=0)


@ONLY_NEWEST
def test_a_fork_after_a_compaction_restores_once(box):
    box.add_skill("alpha")
    pi = box.start()
    through_compaction(box, pi, "/skill:alpha")
    pi.ask("fork", entryId=pi.ask("get_fork_messages")["messages"][-1]["entryId"])
    assert copies(ask(box, pi, "Another way."), "alpha") == 1


@pytest.mark.parametrize("mode", [["-p"], ["--mode", "json"]])
def test_a_postponed_compaction_is_not_paid_for_until_the_next_prompt(box, mode):
    box.configure(enabled=True, postponeFinalCompaction=True)
    box.add_skill("alpha")
    box.model.will_say(step(), last_word(full=True), Answer("Second."))
    first = box.run(*mode, "/skill:alpha")
    assert (first.returncode, first.stderr, box.model.summaries) == (0, "", 0)
    assert LONG_TEXT.strip() in first.stdout
    assert box.run("-p", "--continue", "Go on.").stdout == "Second.\n"
    assert_promise(box, alpha=1)
