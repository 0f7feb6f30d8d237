"""What comes back, and what is named instead."""

import pytest

from fake_pi import FakePi, held, restored, sized


def test_the_skills_stand_before_the_summary_and_a_short_lead_in_follows_it():
    pi = FakePi()
    sized(pi, alpha=1, beta=1)
    pi.compact()
    pi.prompt()
    skills, summary, lead_in = pi.parts[0]
    _, _, blocks = skills.partition("\n\n")
    assert summary == "A summary."
    assert "\nSkills restored: alpha, beta.\nKeep following" in lead_in
    assert blocks == f"{pi.block('alpha')}\n\n{pi.block('beta')}"
    assert len(lead_in.encode()) / 4 <= 100


def test_the_most_recent_wins_and_one_that_does_not_fit_gives_way_to_a_smaller():
    pi = FakePi(maxTokens=1_000)
    sized(pi, old=100, middle=700, new=700)
    assert restored(pi, "old", "middle", "new") == ["old", "new"]
    early_warning, notice = pi.notices
    assert "there will be no room for middle" in early_warning
    assert "No room for middle" in notice
    assert "/skill-reinject now middle" in notice
    later = pi.prompt()
    assert "\n".join(later).count('Not included: the skill "middle"') == 1
    assert len(pi.notices) == 2
    pi.command("now middle")
    assert held(pi.prompt(), "middle") == 1


def test_a_skill_over_the_whole_budget_is_not_offered_now():
    pi = FakePi(maxTokens=100)
    sized(pi, alpha=700)
    assert restored(pi, "alpha") == []
    assert "No room for alpha" in pi.notices[-1]
    assert "now alpha" not in pi.notices[-1]


@pytest.mark.parametrize(("reserve", "expected"), [(1_000, ["alpha"]), (6_000, [])])
def test_half_the_room_counts_the_models_own_reserve_even_with_compaction_off(reserve, expected):
    pi = FakePi(window=10_000)
    overrides = {"fake/model": {"reserveTokens": reserve}, "other/model": {"reserveTokens": 0}}
    pi.disk.compaction = {"enabled": False, "reserveTokens": 0, "modelOverrides": overrides}
    sized(pi, alpha=2_500)
    assert restored(pi, "alpha") == expected


@pytest.mark.parametrize(
    ("metadata", "settings", "command", "expected"),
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
def test_the_command_beats_the_settings_which_beat_the_author(
    metadata, settings, command, expected
):
    pi = FakePi(maxTokens=1_000, **settings)
    pi.write("old", "o..." * 700, head=f"metadata:\n  reinject: {metadata}\n" if metadata else "")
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
    body = pi.body(pi.registered["alpha"])
    pi.compact(summary=f"{body}\n{pi.block('beta')[:-30]}\n</skill>")
    assert "Skills restored: beta." in pi.prompt()[0]


def test_now_restores_the_changed_and_otherwise_repeats_everything():
    pi = FakePi(enabled=False)
    sized(pi, alpha=1, beta=1)
    pi.write("alpha", "New wording.")
    assert "The model gets alpha with" in pi.command("now")
    request = pi.prompt()
    assert (held(request, "alpha"), held(request, "beta")) == (2, 1)
    pi.command("now")
    request = pi.prompt()
    assert (held(request, "alpha"), held(request, "beta")) == (3, 2)


CLAIMS = ["pinned", "typed-now", "read-now", "typed", "read", "plan", "memo", "log", "finished"]


@pytest.mark.parametrize("how_many", range(1, len(CLAIMS) + 1))
def test_the_order_in_which_the_budget_is_given_out(how_many):
    pi = FakePi(maxTokens=10_000)
    for name in CLAIMS[:5] + CLAIMS[-1:]:
        pi.write(name, f"See memo.md.\n{'r...' * 500}")
    for path in ("/project/plan.md", "/skills/read/memo.md"):
        pi.disk.save(path, f"{'r...' * 500}\nEnd of {path[-7:-3]}.")
    pi.load("pinned", "typed")
    pi.command("pin pinned")
    pi.begin("Follow plan.md.")
    for path in ("/project/plan.md", pi.registered["read"], "/skills/read/memo.md"):
        pi.read(path)
    pi.write_file("/project/log.md", f"{'r...' * 500}\nEnd of log.")
    pi.say("Done.")
    pi.load("finished")
    pi.begin(pi.block("typed-now"))
    pi.read(pi.registered["read-now"])
    pi.say("Done.")
    pi.prompt("A run that uses no skill.")
    pi.disk.ours["maxTokens"] = 550 * how_many
    pi.finish("finished")
    request = pi.prompt()
    assert [name for name in CLAIMS if held(request, name)] == CLAIMS[:how_many]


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


def test_a_warning_that_stands_is_not_repeated_until_the_skill_has_been_back():
    pi = FakePi(maxTokens=100)
    sized(pi, alpha=700)
    for max_tokens in (100, 100, 1_000, 100):
        pi.disk.ours["maxTokens"] = max_tokens
        restored(pi)
    assert ["No room for alpha" in notice for notice in pi.notices] == [False, True, True]


def test_the_users_compact_names_each_skill_to_the_model_once():
    pi = FakePi(reinjectOnManualCompaction=False)
    sized(pi, alpha=1)
    pi.compact(reason="manual", phase="idle")
    pi.prompt()
    request = pi.prompt()
    assert held(request, "alpha") == 0
    assert request[0].count('"alpha" at /skills/alpha/SKILL.md') == 1


def test_a_message_with_no_skill_in_it_does_not_claim_one():
    pi = FakePi(maxTokens=1_000)
    sized(pi, alpha=2_000)
    pi.compact()
    assert pi.prompt()[0].split("\n")[2:] == [
        'Not included: the skill "alpha" at /skills/alpha/SKILL.md. There is no room for it. '
        "Read it if the work needs it."
    ]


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
    changes = [entry["data"]["absent"] for entry in pi.stored("seen")]
    reasons = [[why["reason"] for why in each.values()] for each in changes if each is not None]
    assert reasons == [["off"], []]


def test_a_copy_with_other_line_ends_is_present():
    pi = FakePi()
    pi.write("alpha")
    pi.prompt(pi.block("alpha").replace("\n", "\r\n"))
    pi.compact(keep=2)
    assert held(pi.prompt(), "alpha") == 1


def test_a_pinned_file_keeps_the_indentation_of_its_first_line():
    pi = FakePi()
    pi.disk.save("/project/part.yml", "    key: 1\n    other: 2\n")
    pi.command("pin part.yml")
    assert '">\n    key: 1\n    other: 2\n</file>' in pi.prompt()[0]
