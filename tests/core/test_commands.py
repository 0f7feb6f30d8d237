from typing import get_args

import pytest

from fake_pi import FakePi
from skill_reinject.core.restoring.decision import State
from skill_reinject.core.ui.commands import SUBCOMMANDS


@pytest.fixture
def pi():
    pi = FakePi(mode="tui")
    for name in ("alpha", "alpha-two", "beta"):
        pi.write(name)
    pi.load("alpha", "alpha-two")
    return pi


def completions(pi, text):
    (found,) = [e for e in pi.emit({"type": "complete", "text": text}) if e.type == "completions"]
    return [item.value for item in found.items]


def test_the_status(pi):
    assert pi.command("").splitlines()[2:5] == [
        "  tracked: 2 (alpha-two, alpha)",
        "  compaction: reserveTokens 1,000 (your setting), keepRecentTokens 20,000 (Pi's default)",
        "  last compaction: none",
    ]
    pi.compact(keep=2)
    pi.command("on")
    pi.command("integration defer")
    assert pi.command("").splitlines() == [
        "skill-reinject",
        "  enabled: on (session)",
        "  tracked: 2 (alpha-two, alpha)",
        "  will be restored: alpha",
        "  compaction: reserveTokens 1,000 (your setting), keepRecentTokens 20,000 (Pi's default)",
        "  last compaction: auto, at 2027-01-15 08:00 UTC; never dropped alpha-two",
        "  delivery: defer, guard on",
        "  more: /skill-reinject list, or /skill-reinject help",
    ]
    assert "deliveryBranch: defer\n  isIdle: false" in pi.command("debug")
    pi.command("reset")
    assert "enabled: on (global)" in pi.command("")
    assert "guard" not in pi.command("")


def test_global_says_when_the_session_still_wins(pi):
    pi.command("off")
    assert "this session's own value still wins" in pi.command("global on")


def test_the_list_is_aligned_within_80_columns_and_cuts_no_name(pi):
    for name in ("日本語の技能" * 5, "x" * 64):
        pi.write(name, "Rule. " * 150_000)
        pi.command(f"pin {name}")
    pi.command("pin alpha")
    pi.write("alpha", "Edited.")
    assert pi.command("list").splitlines()[:9] == [
        "name                         kind           tokens  state",
        "alpha                        pinned skill        8  in context (changed since)",
        "x" * 64,
        "                             pinned skill  225,035  lost (no room)",
        "日本語の技能" * 5,
        "                             pinned skill  225,048  lost (no room)",
        "alpha-two                    your skill         10  in context",
        "In use: 450,101 tokens, of a budget of about 32,000.",
        "The setting maxTokens is the limit.",
    ]


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("global of", 'Did you mean "off"?'),
        ("integration imediate", 'Did you mean "immediate"?'),
        ("debug on", 'set "debug": true under skillReinject in settings.json.'),
    ],
)
def test_a_wrong_argument_gets_one_line(pi, typed, advice):
    (line,) = pi.command(typed).splitlines()
    assert line.endswith(advice)


def test_help_explains_each_state_that_the_list_can_show(pi):
    rows = pi.command("help list").splitlines()[1:-1]
    assert [row[:20].strip() for row in rows] == list(get_args(State))


def test_a_mistyped_subcommand_gets_the_nearest_word_and_the_usage(pi):
    answer = pi.command("lsit")
    assert 'Did you mean "list"?' in answer
    assert "Usage: /skill-reinject" in answer
    assert max(map(len, answer.splitlines()[1:])) < 79


def test_a_mistyped_name_changes_nothing(pi):
    entries = len(pi.branch)
    assert 'Did you mean "alpha"?' in pi.command("forget alhpa")
    assert "forget takes <name>" in pi.command("forget")
    assert len(pi.branch) == entries


def test_completion(pi):
    assert [value.strip() for value in completions(pi, "")] == list(SUBCOMMANDS)
    assert completions(pi, "gl") == ["global "]
    assert completions(pi, "global o") == ["global on", "global off"]
    assert completions(pi, "pin b") == ["pin beta"]
    assert completions(pi, "forget ") == ["forget alpha-two", "forget alpha"]
    assert completions(pi, "on") == completions(pi, "forget alpha") == []


def test_control_characters_in_a_name_never_reach_the_terminal(pi):
    pi.prompt('<skill name="a\x1b[2J\x9b\u202eb" location="/gone\x07/SKILL.md">\nText.\n</skill>')
    pi.compact()
    shown = [pi.command(word) for word in ("", "list", "debug", "now", "pin \x1b")]
    shown += [pi.last("report")["data"]["text"], *completions(pi, "forget a")]
    (panel,) = [e for e in pi.emit({"type": "command", "text": "settings"}) if e.type == "panel"]
    shown += [row.label + row.description for row in panel.rows]
    assert r"a\x1b[2J\x9b\u202eb" in shown[0]
    assert not set("\x1b\x9b\x07\u202e") & set("".join(shown))


def test_every_value_in_the_panel_can_be_chosen(pi):
    def rows():
        effects = pi.emit({"type": "command", "text": "settings"})
        return {row.id: row for effect in effects if effect.type == "panel" for row in effect.rows}

    for row in rows().values():
        for value in row.values:
            pi.emit({"type": "panel_change", "row": row.id, "value": value})
            now = rows().get(row.id)
            assert now.current_value == value if now else value == "forget"
    assert pi.footer == "skills off·0"


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("alpha beta", ["my notes", "alpha-two"]),
        ("alpha*", ["my notes", "beta"]),
        ("my notes *-two", ["beta", "alpha"]),
        ('"my notes", beta', ["alpha-two", "alpha"]),
        ("/skills/my notes/SKILL.md", ["beta", "alpha-two", "alpha"]),
        ("beta nothing", ["my notes", "alpha-two", "alpha"]),
    ],
)
def test_forget_takes_several_names_globs_and_names_with_spaces(pi, typed, left):
    pi.write("my notes")
    pi.load("beta", "my notes")
    answer = pi.command(f"forget {typed}")
    assert ('is named "nothing"' in answer) == ("nothing" in typed)
    assert f"({', '.join(left)})" in pi.command("status")


def test_pin_and_unpin_take_globs_which_vouch_for_no_stranger(pi):
    path = pi.write("alpha-stranger", folder="/project", register=False)
    pi.tool("read", pi.disk.files[path], path=path)
    assert "Pinned alpha-two, alpha and beta for" in pi.command("pin alpha* b*")
    assert "Unpinned beta, alpha." in pi.command("unpin alpha beta")
    assert pi.command("list").count("pinned") == 1
    assert "Nothing was pinned" in pi.command("pin beta gamma")


@pytest.mark.parametrize("typo", ["exclude alpha", "clean", "claer", "clear alpha", "delete beta"])
def test_no_typo_leads_to_clear(pi, typo):
    entries = len(pi.branch)
    assert 'mean "clear"' not in pi.command(typo)
    assert len(pi.branch) == entries


def test_a_typo_that_names_a_skill_leads_to_forget(pi):
    assert "run /skill-reinject forget alpha" in pi.command("exclude alpha")


@pytest.mark.parametrize("word", SUBCOMMANDS)
def test_each_word_has_help(pi, word):
    answer = pi.command(f"help {word}")
    assert answer.startswith(f"/skill-reinject {word}")
    assert SUBCOMMANDS[word].description in answer


def test_a_further_name_is_completed(pi):
    assert completions(pi, "forget alpha a") == ["forget alpha alpha-two"]


@pytest.mark.parametrize(
    ("mode", "enabled", "lines"), [("tui", False, 1), ("tui", True, 0), ("print", False, 0)]
)
def test_the_first_start_when_off_names_the_way_to_switch_it_on(mode, enabled, lines):
    pi = FakePi(mode=mode, enabled=enabled)
    pi.disk.hints.clear()
    for _ in range(2):
        pi.refresh()
        pi.restart()
    turn_on = "/skill-reinject global on"
    assert pi.notices == [f"skill-reinject: Restoring is off until you run {turn_on}"] * lines


def test_whoever_switches_it_on_first_thing_is_not_told_that_it_is_off():
    pi = FakePi(enabled=False)
    pi.disk.hints.clear()
    assert "off until" not in pi.command("global on")


def test_the_status_and_the_help_end_with_what_few_need(pi):
    assert pi.command("").splitlines()[-1].startswith("  more: ")
    words = [line.split()[0] for line in pi.command("help").splitlines()[1:]]
    assert words[:6] == ["on", "off", "list", "pin", "forget", "Less"]
    assert words[-2:] == ["integration", "debug"]


def test_the_list_gives_no_advice_while_nothing_is_left_out(pi):
    assert pi.command("list").endswith("The setting maxTokens is the limit.")
