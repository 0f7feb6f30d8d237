"""What comes back, and what is named instead."""

import re

import pytest

from fake_pi import FakePi, held
from skill_reinject.protocol import CheckPayload


def sized(pi, **sizes_in_tokens):
    for name, size in sizes_in_tokens.items():
        pi.write(name, f"{name[0]}..." * size)
        pi.load(name)


def restored(pi, *names):
    pi.compact()
    request = pi.prompt()
    return [name for name in names if held(request, name)]


def test_the_lead_in_names_the_skills_first_and_is_short():
    pi = FakePi()
    sized(pi, alpha=1, beta=1)
    pi.compact()
    pi.prompt()
    summary, restore = pi.parts[0]
    lead_in, _, blocks = restore.partition("\n\n")
    assert summary == "A summary." and lead_in.startswith("Skills restored: alpha, beta.\n")
    assert blocks == f"{pi.block('alpha')}\n\n{pi.block('beta')}"
    assert len(lead_in.encode()) / 4 <= 90


def test_the_most_recent_wins_and_one_that_does_not_fit_gives_way_to_a_smaller():
    pi = FakePi(maxTokens=1_000)
    sized(pi, old=100, middle=700, new=700)
    assert restored(pi, "old", "middle", "new") == ["old", "new"]
    (notice,) = pi.notices
    assert "No room for middle" in notice and "/skill-reinject now middle" in notice
    later = pi.prompt()
    assert "\n".join(later).count('"middle" at /skills/middle/SKILL.md is not included') == 1
    assert len(pi.notices) == 1
    pi.command("now middle")
    assert held(pi.prompt(), "middle") == 1


def test_a_skill_over_the_whole_budget_is_not_offered_now():
    pi = FakePi(maxTokens=100)
    sized(pi, alpha=700)
    assert restored(pi, "alpha") == []
    assert "No room for alpha: set skillReinject.maxTokens to 800. It takes" in pi.notices[0]


@pytest.mark.parametrize(("reserve", "expected"), [(1_000, ["alpha"]), (6_000, [])])
def test_half_the_room_counts_the_models_own_reserve_even_with_compaction_off(reserve, expected):
    pi = FakePi(window=10_000)
    overrides = {"paper/model": {"reserveTokens": reserve}, "other/model": {"reserveTokens": 0}}
    pi.disk.compaction = {"enabled": False, "reserveTokens": 0, "modelOverrides": overrides}
    sized(pi, alpha=2_500)
    assert restored(pi, "alpha") == expected


@pytest.mark.parametrize(
    ("wish", "settings", "command", "expected"),
    [
        ("", {}, "", ["new"]),
        ("", {}, "pin old", ["old"]),
        ("", {"pinned": ["o*"]}, "", ["old"]),
        ("", {"pinned": ["o*"]}, "unpin old", ["new"]),
        ("", {"exclude": ["new"]}, "", ["old"]),
        ("", {"exclude": ["*"]}, "pin old", ["old"]),
        ("", {}, "forget new", ["old"]),
        ("always", {}, "", ["old"]),
        ("always", {}, "unpin old", ["new"]),
        ("always", {"exclude": ["old"]}, "", ["new"]),
        ("never", {}, "forget new", []),
        ("never", {}, "pin old", ["old"]),
        ("never", {"pinned": ["old"]}, "", ["old"]),
    ],
)
def test_the_command_beats_the_settings_which_beat_the_author(wish, settings, command, expected):
    pi = FakePi(maxTokens=1_000, **settings)
    pi.write("old", "o..." * 700, head=f"metadata:\n  reinject: {wish}\n" if wish else "")
    pi.load("old")
    sized(pi, new=700)
    pi.command(command)
    assert restored(pi, "old", "new") == expected


def test_a_pattern_matches_however_its_accents_are_stored():
    pi = FakePi(exclude=["cafe\u0301-*"])
    sized(pi, **{"caf\u00e9-menu": 1})
    assert restored(pi, "caf\u00e9-menu") == []


def test_a_pin_brings_back_what_was_left_out_and_loads_what_was_never_used():
    pi = FakePi(maxTokens=1_000)
    sized(pi, old=700, new=700)
    pi.write("unused")
    restored(pi)
    for name in ("old", "unused"):
        pi.command(f"pin {name}")
        assert held(pi.prompt(), name) == 1


def test_a_kept_skill_stays_single_and_a_kept_partial_read_is_no_copy():
    pi = FakePi()
    alpha, beta = pi.write("alpha"), pi.write("beta")
    pi.tool("read", pi.disk.files[alpha], path=alpha)
    pi.tool("read", "# beta\nTake care.\n\n[2 more lines in file.]", path=beta, offset=5)
    assert pi.footer == "skills on·2"
    pi.compact(keep=4)
    request = pi.prompt()
    assert (held(request, "alpha"), held(request, "beta")) == (1, 1)
    assert pi.last("report")["data"]["snapshot"]["kept"] == ["alpha"]


def test_presence_is_judged_by_the_text_and_not_by_tags():
    pi = FakePi()
    sized(pi, alpha=50, beta=50)
    body = pi.disk.skill_file(pi.registered["alpha"]).body
    pi.compact(summary=f"{body}\n{pi.block('beta')[:-30]}\n</skill>")
    assert "Skills restored: beta." in pi.prompt()[0]


def test_now_restores_the_changed_and_otherwise_repeats_everything():
    pi = FakePi(enabled=False)
    sized(pi, alpha=1, beta=1)
    pi.write("alpha", "New wording.")
    assert "): alpha (changed)" in pi.command("now")
    request = pi.prompt()
    assert (held(request, "alpha"), held(request, "beta")) == (2, 1)
    pi.command("now")
    request = pi.prompt()
    assert (held(request, "alpha"), held(request, "beta")) == (3, 2)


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


def test_a_skill_that_the_user_loaded_has_a_better_claim_than_a_later_read():
    pi = FakePi(maxTokens=1_000)
    sized(pi, typed=700)
    path = pi.write("read", "r..." * 700)
    pi.tool("read", pi.disk.files[path], path=path)
    assert restored(pi, "typed", "read") == ["typed"]


def test_a_body_in_the_system_prompt_is_present():
    pi = FakePi()
    sized(pi, alpha=20)
    pi.system_prompt += f"\n{pi.block('alpha')}"
    assert restored(pi, "alpha") == []
    assert pi.footer == "skills on·1"


def test_the_files_current_body_is_present_though_another_was_loaded():
    pi = FakePi()
    sized(pi, alpha=20)
    pi.write("alpha", "New wording.")
    pi.compact(summary=pi.block("alpha"))
    assert held(pi.prompt(), "alpha") == 1


def test_now_skips_an_excluded_skill_unless_it_is_named():
    pi = FakePi(enabled=False, exclude=["beta"])
    sized(pi, alpha=1, beta=1)
    pi.compact()
    pi.command("now")
    request = pi.prompt()
    assert (held(request, "alpha"), held(request, "beta")) == (1, 0)
    pi.command("now beta")
    assert held(pi.prompt(), "beta") == 1


def test_the_latest_twenty_reference_files_are_listed():
    pi = FakePi()
    sized(pi, alpha=1)
    for number in range(23):
        pi.tool("read", "Text.", path=f"/skills/alpha/{number}.txt")
    pi.compact()
    listed = re.findall(r"/skills/alpha/(\d+).txt", pi.prompt()[0])
    assert listed == [str(number) for number in range(3, 23)]


@pytest.mark.parametrize("announced", [True, False])
@pytest.mark.parametrize("command", ["off", "forget alpha", "clear"])
def test_restored_text_goes_on_off_forget_and_clear(announced, command):
    pi = FakePi()
    sized(pi, alpha=1)
    pi.compact(reason="threshold" if announced else None, phase="running")
    assert held(pi.request(), "alpha") == 1
    pi.command(command)
    assert pi.request() == ["A summary."]


def test_what_off_took_out_is_back_in_its_place_after_on():
    pi = FakePi()
    sized(pi, alpha=1)
    pi.compact()
    before = pi.prompt()
    pi.command("off")
    pi.prompt()
    pi.command("on")
    after = pi.prompt()
    assert after[: len(before)] == before and held(after, "alpha") == 1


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
    assert held(request, "alpha") == 1 and "New wording." in request[0]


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
        assert first.startswith("A summary.") if compacted else first.endswith("The first prompt.")
        assert (held([first], "alpha"), held(rest, "alpha")) == (1, 0)


def test_a_restore_does_not_go_in_shell_output_that_is_never_sent():
    pi = FakePi()
    sized(pi, alpha=1)
    pi.command("now")
    unsent = {"role": "bashExecution", "command": "ls", "output": "", "excludeFromContext": True}
    pi.add("message", message=unsent)
    assert pi.prompt()[-1].startswith("Sent at the user's request: alpha.")


def test_a_warning_that_stands_is_not_repeated_until_the_skill_has_been_back():
    pi = FakePi(maxTokens=100)
    sized(pi, alpha=700)
    for max_tokens in (100, 100, 1_000, 100):
        pi.disk.ours["maxTokens"] = max_tokens
        restored(pi)
    assert ["No room for alpha" in notice for notice in pi.notices] == [True, True]


def test_the_users_compact_names_each_skill_to_the_model_once():
    pi = FakePi(reinjectOnManualCompaction=False)
    sized(pi, alpha=1)
    pi.compact(reason="manual", phase="idle")
    pi.prompt()
    request = pi.prompt()
    assert held(request, "alpha") == 0
    assert request[0].count('"alpha" at /skills/alpha/SKILL.md') == 1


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


def test_a_message_with_no_skill_in_it_does_not_claim_one():
    pi = FakePi(maxTokens=1_000)
    sized(pi, alpha=2_000)
    pi.compact()
    assert pi.prompt()[0].startswith("A summary.\nNot included: alpha.\n")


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


def test_the_terminals_lines_for_a_restore_say_how_many_and_which_changed():
    pi = FakePi()
    for name in ("alpha", "beta"):
        pi.write(name)
    pi.load("alpha", "beta")
    pi.write("beta", "Edited.")
    pi.compact(phase="running")
    restore = pi.last("restore")["data"]
    assert restore["title"] == "2 skills restored"
    assert ["has changed" in part["note"] for part in restore["parts"]] == [False, True]


def test_the_audit_is_told_once_of_each_change_in_what_the_requests_lack():
    pi = FakePi()
    pi.write("alpha")
    pi.load("alpha")
    pi.compact()
    for pi.disk.ours["enabled"] in (True, False, False, True, True):
        pi.prompt()
    reasons = [list(entry["data"]["reasons"].values()) for entry in pi.stored("absent")]
    assert reasons == [["off"], []]


def test_a_copy_with_other_line_ends_is_present():
    pi = FakePi()
    pi.write("alpha")
    pi.prompt(pi.block("alpha").replace("\n", "\r\n"))
    pi.compact(keep=2)
    assert held(pi.prompt(), "alpha") == 1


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
    assert later[: len(first)] == first and pi.prompt()[: len(later)] == later
    pi.compact()
    assert ("[x]" in pi.prompt()[0]) == change.startswith("an edit")
