"""How a window is shared, from plain numbers."""

import random

import pytest

from skill_reinject.core.budget import sharing
from skill_reinject.core.budget.limits import ContextLimits, TextSize
from skill_reinject.core.budget.outlook import Demand, Outlook
from skill_reinject.core.budget.sharing import Contents
from skill_reinject.core.ui import budget_text
from skill_reinject.settings import PiCompaction

AT_32K = sharing.usual_values(PiCompaction(), 32_768)


def outlook_of(window, contents, *skills, wording=300):
    limits = ContextLimits("local/m", window, 0, 16_384, max_tokens=32_000)
    texts = [(f"skill-{size}", TextSize(size * 4, size * 4)) for size in skills]
    return Outlook(limits, contents, Demand(texts, wording), PiCompaction()).fitted()


def test_the_example_in_the_specification():
    outlook = outlook_of(32_768, Contents(2_200, 700), 2_200, 2_000, 1_200)
    assert (outlook.shares.room, outlook.budget.total) == (16_580, 8_140)
    assert budget_text.where_the_window_goes(outlook) == (
        "32,768 tokens. After a compaction: system prompt 2,200, tools 700, summary 1,000, "
        "kept messages 4,096, skills and pins 5,400, free 11,180, Pi's reserve 8,192"
    )


@pytest.mark.parametrize(
    ("visible", "hidden", "room", "under_the_ceiling"),
    [(3_000, 0, 17_576, 19_624), (12_000, 0, 16_480, 10_624), (12_000, 5_000, 11_480, 5_624)],
)
def test_only_visible_text_beyond_what_pi_keeps_is_excess(visible, hidden, room, under_the_ceiling):
    contents = Contents(3_000, 0, 1_000, messages=visible + hidden, pis_count=visible)
    shares = sharing.now(32_768, AT_32K, contents, overcount=1)
    assert (shares.room, shares.room_under_the_ceiling) == (room, under_the_ceiling)


@pytest.mark.parametrize("seed", range(5))
def test_for_any_sizes_the_window_is_shared_as_promised(seed):
    chance, lowered = random.Random(seed), 0
    for _ in range(300):
        window = chance.choice([chance.randint(16_000, 70_000), 128_000])
        contents = Contents(chance.randint(500, 15_000), 700, chance.randint(200, 4_000))
        skills = [int(chance.lognormvariate(7.3, 1)) for _ in range(chance.randint(0, 6))]
        outlook = outlook_of(window, contents, *skills)
        shares, held = outlook.shares, outlook.fitting_tokens
        keep = outlook.values.keep_recent_tokens
        usual = sharing.usual_values(PiCompaction(), window).keep_recent_tokens
        assert min(usual, window // 8) <= keep <= usual
        assert held <= max(0, shares.room / 2)
        assert not held or shares.request + held <= window - 6_144
        # No skill is left out that keeping less would have saved.
        assert held == outlook.with_the_least_kept().fitting_tokens
        if keep < usual:
            lowered += 1
            assert shares.room - 2 * held < 2_000, "messages were given up for nothing"
    assert lowered > 10
