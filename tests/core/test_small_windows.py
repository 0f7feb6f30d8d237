"""Compaction values that fit a small window, and what is said when there will be no room."""

import json
import random
from pathlib import Path

import pytest

from fake_pi import FakePi, held
from skill_reinject.core.budget import fitting
from skill_reinject.core.budget.forecast import Forecast
from skill_reinject.core.budget.limits import ContextLimits
from skill_reinject.core.services import Room
from skill_reinject.doctor import room
from skill_reinject.settings import Configuration, PiCompaction, SettingsFile

PIS_OWN = {"reserveTokens": 16_384, "keepRecentTokens": 20_000}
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
        (63_999, (15_999, 20_000)),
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
    for window in (chance.choice(fitting.SMALL_WINDOWS) for _ in range(500)):
        values = fitting.fitted(PiCompaction(), window)
        room_for_work = window - values.reserve_tokens - values.keep_recent_tokens
        assert room_for_work >= max(window - 16_384 - 20_000, window * 0.43)


def test_the_shim_waits_for_every_window_that_may_be_fitted():
    names = (Path(__file__).parents[2] / "extension_shim" / "names.ts").read_text()
    assert f"LARGE_WINDOW = {fitting.SMALL_WINDOWS.stop:_};" in names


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


def test_a_lack_of_room_is_told_once_for_each_model_before_any_loss():
    pi = small(loaded=BOTH_SET, enabled=False)
    assert pi.warnings == []
    pi.command("on")
    pi.write("alpha")
    pi.load("alpha")
    (warning,) = pi.warnings
    assert "room for about 0 tokens" in warning
    assert "of a budget of about 0." in pi.command("list")
    pi.model = "fake/other"
    pi.prompt()
    assert len(pi.warnings) == 2


def test_a_long_system_prompt_can_take_the_room_that_fitted_values_leave():
    pi = small()
    assert pi.warnings == []
    pi.system_prompt = "p..." * 14_000
    pi.refresh()
    assert len(pi.warnings) == 1


@pytest.mark.parametrize(("tokens", "copies"), [(1_000, 1), (1_500, 0)])
def test_with_no_usage_a_restore_leaves_the_answer_its_room(tokens, copies):
    """At its threshold of 36,864, Pi takes the request for 42,130 and leaves 2,926."""
    pi = small(49_152)
    pi.write("alpha", "r..." * tokens)
    pi.begin(pi.block("alpha"))
    pi.say("Done.", inputTokens=0)
    pi.compact()
    assert held(pi.request(), "alpha") == copies


def doctor(window, loaded, enabled=True, version="1.11.0"):
    compaction = PiCompaction.model_validate(loaded)
    compaction = fitting.fitted(compaction, window) if enabled else compaction
    forecast = Forecast(ContextLimits("local/m", window, 0, compaction, 32_000), 16_000)
    budget = forecast.budget
    files = [SettingsFile("global", "", {"skillReinject": {"enabled": enabled}})]
    found = Room("local/m", forecast, round(budget.total), budget.limit)
    return list(room.findings(found, Configuration(files, {}), version))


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
