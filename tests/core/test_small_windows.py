"""Compaction values that fit a small window, and what is said when there will be no room."""

import json
import random
from pathlib import Path

import pytest

from fake_pi import PIS_OWN, FakePi, held, sized
from skill_reinject.core.budget import sharing
from skill_reinject.core.budget.limits import ContextLimits
from skill_reinject.core.budget.outlook import Demand, Outlook
from skill_reinject.doctor import room
from skill_reinject.settings import Configuration, PiCompaction, SettingsFile

BOTH_SET = {**PIS_OWN, "reserveSource": "user", "keepSource": "user"}


def small(window=32_768, loaded=PIS_OWN, **options):
    pi = FakePi(window=window, **options)
    pi.loaded_compaction = loaded
    pi.refresh()
    return pi


@pytest.mark.parametrize(
    ("window", "fit"),
    [
        (15_999, (None, None)),
        (16_000, (6_144, 2_000)),
        (24_576, (6_144, 3_072)),
        (32_768, (8_192, 4_096)),
        (49_152, (12_288, 8_864)),
        (63_999, (15_999, None)),
        (64_000, (None, None)),
        (0, (None, None)),
    ],
)
def test_the_values_for_a_window(window, fit):
    assert small(window).fit == fit


@pytest.mark.parametrize(
    ("users", "fit"),
    [
        ({"reserveTokens": 7_000, "reserveSource": "user"}, (None, 14_152)),
        ({"keepRecentTokens": 20_000, "keepSource": "user"}, (12_288, None)),
        (BOTH_SET, (None, None)),
    ],
)
def test_each_value_that_the_user_has_set_stays(users, fit):
    assert small(49_152, PIS_OWN | users).fit == fit


def test_no_fitted_values_leave_less_room_than_pis_own():
    chance = random.Random(1)
    for window in (chance.choice(sharing.SMALL_WINDOWS) for _ in range(500)):
        values = sharing.usual_values(PiCompaction(), window)
        room_for_work = window - values.reserve_tokens - values.keep_recent_tokens
        assert room_for_work >= max(window - 16_384 - 20_000, window * 0.43)


def test_the_shim_has_the_same_two_numbers():
    names = (Path(__file__).parents[2] / "extension_shim" / "names.ts").read_text()
    assert f"LARGE_WINDOW = {sharing.SMALL_WINDOWS.stop:_};" in names
    assert f"ROOM_FOR_AN_ANSWER = {sharing.ROOM_FOR_AN_ANSWER:_};" in names


def test_they_follow_the_switch_and_the_model():
    pi = small(enabled=False)
    assert pi.fit == (None, None)
    pi.command("on")
    assert pi.fit == (8_192, 4_096)
    pi.model, pi.window = "fake/large", 200_000
    pi.refresh()
    assert pi.fit == (None, None)
    pi.model, pi.window = "fake/model", 32_768
    pi.command("off")
    assert pi.fit == (None, None)


def test_a_routers_model_is_left_alone():
    pi = small()
    pi.emit({"type": "refresh", "beforeRedraw": False}, isRouted=True)
    assert pi.fit == (None, None)


def test_the_user_is_told_once_for_each_model():
    pi = small()
    pi.prompt()
    pi.restart()
    pi.prompt()
    (notice,) = pi.notices
    assert "compacts at 24,576 tokens and keeps the last 4,096" in notice
    pi.model = "fake/other"
    pi.prompt()
    assert len(pi.notices) == 2
    assert pi.warnings == []
    assert "reserveTokens 8,192, keepRecentTokens 4,096 (fitted by" in pi.command("status")


def test_with_compaction_off_nobody_is_told_when_pi_compacts():
    (notice,) = small(loaded=PIS_OWN | {"enabled": False}).notices
    assert "compacts at" not in notice
    assert "keeps the last 4,096" in notice


def crowded(window, loaded=PIS_OWN, **skills):
    """A system prompt of 11,000 tokens, as many skills and a few MCP tools make."""
    pi = small(window, loaded)
    pi.system_prompt = "p..." * 11_000
    sized(pi, **skills)
    return pi


@pytest.mark.parametrize(
    ("window", "skills", "keep"),
    [
        (65_536, {"usual": 2_000}, None),
        (65_536, {"large": 7_000, "other": 3_200}, 15_000),
        (65_536, {"huge": 30_000}, None),
        (65_536, {"huge": 30_000, "large": 14_000}, 8_192),
        (49_152, {"large": 8_000}, 7_500),
        (200_000, {"large": 30_000}, None),
    ],
)
def test_old_messages_give_way_only_to_skills_that_then_fit(window, skills, keep):
    pi = crowded(window, **skills)
    assert pi.fit[1] == keep
    for _ in range(6):
        pi.tool("bash", "o..." * 4_000, command="make")
    pi.compact(keep=(keep or 20_000) // 4_000 * 2, summary="s..." * 1_400, phase="running")
    request = pi.request()
    assert [name for name in skills if not held(request, name)] == ["huge"] * ("huge" in skills)


def test_a_value_of_the_users_is_not_lowered_for_a_skill():
    pi = crowded(65_536, PIS_OWN | {"keepSource": "user"}, large=12_000)
    assert pi.fit == (None, None)
    assert "no room for large" in pi.warnings[0]


def test_pi_keeps_more_again_once_the_large_skill_is_forgotten():
    pi = crowded(65_536, large=12_000)
    assert pi.fit[1] < 20_000
    pi.command("forget large")
    assert pi.fit == (None, None)


@pytest.mark.parametrize(("result", "copies"), [(12_000, 1), (19_000, 0)])
def test_one_large_result_costs_no_skill_while_the_answer_has_room(result, copies):
    pi = small()
    sized(pi, alpha=6_000)
    pi.run_tool("bash", "o..." * result, command="make")
    pi.compact(keep=2, phase="running")
    assert held(pi.request(), "alpha") == copies


def test_what_pi_keeps_of_chinese_text_is_no_excess():
    """Pi counts characters, so its 4,096 tokens of such text are three times as many bytes."""
    pi = small()
    sized(pi, alpha=7_000)
    pi.run_tool("bash", "規" * 16_000, command="make")
    pi.compact(keep=2, phase="running")
    assert held(pi.request(), "alpha") == 0


def test_a_skill_that_will_not_fit_is_named_once_before_the_loss():
    pi = crowded(32_768, one=3_000)
    assert pi.warnings == []
    sized(pi, two=3_000, three=3_000)
    pi.restart()
    pi.prompt()
    (warning,) = pi.warnings
    assert "there will be no room for one." in warning
    assert "pin <name>, or /skill-reinject forget <name>" in warning
    sized(pi, huge=7_000)
    assert "no room for huge" in pi.warnings[1]


def test_list_gives_the_same_budget_however_full_the_context_is():
    pi = small()
    sized(pi, alpha=2_000)
    before = pi.command("list")
    pi.tool("bash", "o..." * 20_000, command="make")
    assert pi.command("list") == before


def test_now_is_offered_only_where_it_will_work():
    pi = crowded(32_768, alpha=3_000, beta=3_000)
    pi.compact(summary="s..." * 2_000)
    assert "/skill-reinject now alpha" in pi.warnings[-1]
    pi.tool("bash", "o..." * 5_000, command="make")
    assert "The model gets alpha" in pi.command("now alpha")
    assert held(pi.prompt(), "alpha") == 1


def test_after_a_switch_to_a_small_model_nothing_is_lost_that_the_next_prompt_sends():
    pi = small(200_000)
    sized(pi, alpha=3_000)
    pi.run_tool("bash", "o..." * 20_000, command="make")
    pi.compact(keep=2)
    pi.prompt("w..." * 30_000)
    pi.model, pi.window = "fake/small", 32_768
    pi.refresh()
    assert pi.footer == "skills on·1"
    pi.compact(phase="idle")
    assert held(pi.prompt(), "alpha") == 1


def reading(pi, *names):
    for name in names:
        pi.tool("read", f"{name}.." * 4_000, path=f"/project/{name}.c")


def going_in_circles():
    pi = small()
    sized(pi, alpha=5_000)
    pi.begin("Change the files.")
    reading(pi, "f0", "f1", "f2", "f3")
    pi.compact(keep=2, phase="running")
    pi.request()
    return pi


@pytest.mark.parametrize("end", [lambda pi: pi.say("Done."), lambda pi: pi.run_tool("edit", "")])
def test_pi_keeps_its_own_while_the_model_reads_again_what_was_compacted_away(end):
    pi = going_in_circles()
    reading(pi, "f3", "f0")
    assert pi.fit == (8_192, 4_096)
    reading(pi, "f1")
    assert pi.fit == (8_192, None)
    pi.compact(keep=6, phase="running")
    assert pi.fit == (8_192, None)
    end(pi)
    pi.refresh()
    assert pi.fit == (8_192, 4_096)


@pytest.mark.parametrize(("last_read", "copies"), [("f2", 0), ("new", 1), ("f0", 1)])
def test_no_text_is_restored_while_the_model_reads_nothing_but_repeats(last_read, copies):
    pi = going_in_circles()
    pi.window = 128_000
    reading(pi, "f0", "f1", last_read)
    pi.compact(keep=2, phase="running")
    assert held(pi.request(), "alpha") == copies
    assert ("the files that it keeps reading" in "".join(pi.warnings)) == (not copies)
    pi.say("Done.")
    assert held(pi.prompt(), "alpha") == 1


def test_reading_again_in_order_to_edit_is_no_circle():
    pi = going_in_circles()
    for name in ("f0", "f1", "f2"):
        reading(pi, name)
        assert pi.fit == (8_192, 4_096)
        pi.tool("edit", "Edited.", path=f"/project/{name}.c")


def test_in_a_circle_the_skills_give_way_before_the_answer_loses_its_room():
    pi = going_in_circles()
    reading(pi, "f0", "f1", "f2", "f4")
    before = pi.request()
    reading(pi, "f5")
    assert pi.uncounted < -4_800
    assert [held(before, "alpha"), held(pi.request(), "alpha")] == [1, 0]
    assert "No room for alpha" in pi.warnings[-1]


def doctor(window, loaded, enabled=True, version="1.11.0"):
    values = PiCompaction.model_validate(loaded)
    limits = ContextLimits("local/m", window, 0, values.reserve_tokens, 32_000)
    outlook = Outlook(limits, sharing.Contents(3_800, 700), Demand(), values)
    files = [SettingsFile("global", "", {"skillReinject": {"enabled": enabled}})]
    outlook = outlook.fitted() if enabled else outlook
    found = room.findings(outlook, "local/m", Configuration(files, {}), version)
    return [finding for finding in found if finding.subject != "window"]


@pytest.mark.parametrize("window", [24_576, 32_768, 40_960, 44_000])
@pytest.mark.parametrize("version", ["0.84.3", "1.11.0"])
def test_following_the_doctor_makes_room(window, version):
    compaction, budget = doctor(window, BOTH_SET, version=version)
    assert "ok" not in (compaction.verdict, budget.verdict)
    values = json.loads(budget.text.partition('"compaction": ')[2])
    if version == "1.11.0":
        values = values["modelOverrides"]["local/m"]
    assert [finding.verdict for finding in doctor(window, BOTH_SET | values)] == ["ok", "ok"]


def test_with_restoring_off_the_doctor_says_that_switching_it_on_is_enough():
    _, budget = doctor(32_768, PIS_OWN, enabled=False)
    assert "switch restoring on" in budget.text


def test_where_no_values_would_help_the_doctor_gives_none():
    _, budget = doctor(16_384, PIS_OWN)
    assert budget.verdict == "warn"
    assert "use a larger window" in budget.text
