"""Where a restore goes in a request, and how long it stays there."""

import pytest

from fake_pi import FakePi, held, restored, sized
from skill_reinject.protocol import CheckPayload


def test_a_restore_that_the_model_has_answered_stays_for_the_cache():
    pi = FakePi()
    sized(pi, alpha=1)
    pi.compact()
    before = pi.prompt()
    assert pi.prompt(pi.block("alpha"))[: len(before)] == before


def test_without_the_guard_a_pruned_request_goes_out_as_it_is():
    pi = FakePi(guard=False)
    sized(pi, alpha=1)
    assert pi.prompt(prune=2) == ["Go on."]


@pytest.mark.parametrize("announced", [True, False])
@pytest.mark.parametrize("command", ["off", "forget alpha", "clear"])
def test_restored_text_goes_on_off_forget_and_clear(announced, command):
    pi = FakePi()
    sized(pi, alpha=1)
    pi.compact(reason="threshold" if announced else None, phase="running")
    assert held(pi.request(), "alpha") == 1
    pi.command(command)
    assert pi.request() == ["A summary."]


def test_what_off_took_out_comes_back_with_the_prompt_after_on_and_keeps_the_cache():
    pi = FakePi()
    sized(pi, alpha=1)
    pi.compact()
    pi.prompt()
    pi.command("off")
    before = pi.prompt()
    pi.command("on")
    after = pi.prompt()
    assert after[: len(before)] == before
    assert held(after, "alpha") == 1


def test_a_forgotten_skill_that_is_loaded_again_does_not_bring_its_restore_back():
    pi = FakePi()
    sized(pi, alpha=1)
    restored(pi)
    pi.command("forget alpha")
    assert held(pi.prompt(pi.block("alpha")), "alpha") == 1


@pytest.mark.parametrize("command", ["forget alpha", "clear"])
@pytest.mark.parametrize("max_tokens", [1_000, 10], ids=["restored", "only named"])
def test_what_was_forgotten_never_returns_to_the_start_of_the_request(command, max_tokens):
    pi = FakePi(maxTokens=max_tokens)
    sized(pi, alpha=1)
    restored(pi)
    pi.command(command)
    pi.load("alpha")
    pi.command("now alpha")
    assert pi.prompt()[0] == "A summary."


def test_a_restore_that_a_compaction_keeps_gives_way_to_the_new_one():
    pi = FakePi()
    sized(pi, alpha=1)
    restored(pi)
    pi.write("alpha", "New wording.")
    pi.compact(keep=3)
    request = pi.prompt()
    assert held(request, "alpha") == 1
    assert "New wording." in request[0]


def test_a_pin_during_a_run_goes_in_the_summary_and_with_none_in_the_first_prompt():
    for compacted in (True, False):
        pi = FakePi()
        pi.write("alpha")
        pi.prompt("The first prompt.")
        if compacted:
            pi.compact()
        pi.tool("bash", "", command="true")
        pi.command("pin alpha")
        first, *rest = pi.request()
        assert "A summary." in first if compacted else first.endswith("The first prompt.")
        assert (held([first], "alpha"), held(rest, "alpha")) == (1, 0)


def test_a_restore_does_not_go_in_shell_output_that_is_never_sent():
    pi = FakePi()
    sized(pi, alpha=1)
    pi.command("now")
    unsent = {"role": "bashExecution", "command": "ls", "output": "", "excludeFromContext": True}
    pi.add("message", message=unsent)
    assert "Skills sent at the user's request: alpha." in pi.prompt()[-1]


def test_without_the_guard_a_stored_restore_is_its_own_turn_and_is_sent_once():
    pi = FakePi(guard=False)
    sized(pi, alpha=1)
    pi.compact()
    assert [held(pi.prompt(), "alpha") for _ in range(2)] == [1, 1]
    assert pi.roles[:3] == ["compactionSummary", "custom", "user"]


def test_a_copy_outlasts_a_later_load_and_goes_when_a_pruner_gives_the_original_back():
    pi = FakePi()
    sized(pi, alpha=1)
    pruned = pi.prompt(prune=2)
    assert held(pruned, "alpha") == 1
    assert pi.prompt(pi.block("alpha"), prune=2)[: len(pruned)] == pruned
    assert (held(pi.request(), "alpha"), pi.added) == (2, [])


def test_a_copy_is_stored_so_a_later_edit_does_not_change_the_cached_text():
    pi = FakePi()
    sized(pi, alpha=1)
    pi.compact(reason=None)
    first = pi.request()
    pi.write("alpha", "Edited.")
    pi.restart()
    assert pi.request() == first


def test_a_steer_is_dropped_if_the_skill_is_loaded_before_the_model_answers():
    pi = FakePi()
    sized(pi, alpha=1)
    pi.compact(phase="running")
    assert held(pi.prompt(pi.block("alpha")), "alpha") == 1


def test_one_payload_is_checked_after_each_compaction():
    pi = FakePi()
    sized(pi, alpha=1)

    def checks():
        effects = pi.outbound()
        return [effect.texts for effect in effects if isinstance(effect, CheckPayload)]

    assert checks() == []
    opener = pi.block("alpha").split("\n")[0]
    for _ in range(2):
        pi.compact(reason=None)
        assert (checks(), checks()) == ([[opener]], [])


def test_a_message_that_a_pruner_has_moved_is_sent_by_its_old_index():
    pi = FakePi()
    pi.write("alpha")
    pi.prompt()
    pi.load("alpha")
    pi.refresh()
    for kept, restores in [([2], 0), ([], 1)]:
        pi.emit({"type": "context", "start": {}}, context={"keep": 0, "add": kept})
        assert len(pi.stored("restore")) == restores


@pytest.mark.parametrize("change", ["an edit to a pinned file", "a script that shows a part"])
def test_without_a_compaction_the_start_of_the_request_stays_as_it_was_sent(change):
    pi = FakePi()
    pi.disk.save("/project/plan.md", "- [ ] One step.\nEnd of plan.")
    path = pi.write("alpha", "\n".join(f"Rule number {number}." for number in range(90)))
    pi.command("pin plan.md")
    first = pi.prompt()
    if change.startswith("an edit"):
        pi.disk.save("/project/plan.md", "- [x] One step.\nEnd of plan.")
        later = pi.tool("edit", "Done.", path="plan.md")
    else:
        later = pi.tool("bash", pi.disk.files[path][:900], command=f"head -c 900 {path}")
    assert later[: len(first)] == first
    assert pi.prompt()[: len(later)] == later
    pi.compact()
    assert ("[x]" in pi.prompt()[0]) == change.startswith("an edit")


@pytest.mark.parametrize("prune", [0, 2])
@pytest.mark.parametrize("mask", [None, lambda text: text.replace("a...", "[masked]")])
def test_an_edit_to_a_skill_that_was_pruned_and_restored_is_no_loss(prune, mask):
    pi = FakePi()
    pi.request_filter = mask
    sized(pi, alpha=1)
    pi.prompt(prune=2)
    pi.write("alpha", "New wording.")
    request = pi.prompt(prune=prune)
    assert held(request, "alpha") == 1
    assert "New wording." not in "".join(request)
    assert not pi.warnings
