"""Compaction values that fit a small window (SPEC.md, "Small windows").

Pi reserves 16,384 tokens and keeps 20,000, whatever the window. At 32,768 the request after a
compaction is then past the threshold already, so Pi compacts at every turn and no skill has room.
"""

from ...settings import PiCompaction
from .limits import LEAST_RESERVE

# Below these, no values leave room for a skill. Above them, Pi's defaults leave enough.
SMALL_WINDOWS = range(16_000, 64_000)
# What Pi's defaults leave between the kept messages and the threshold, in a window of 64,000.
WORKING_ROOM = 28_000


def fitted(loaded: PiCompaction, window: int) -> PiCompaction:
    """Replaces Pi's defaults. A value that the user has set stays."""
    return _in_place_of_defaults(loaded, window) if window in SMALL_WINDOWS else loaded


def recommended(window: int) -> PiCompaction:
    """Both values, for a user whose own leave too little room."""
    if window >= SMALL_WINDOWS.stop:
        return PiCompaction()
    return _in_place_of_defaults(PiCompaction(), window)


def _in_place_of_defaults(values: PiCompaction, window: int) -> PiCompaction:
    if values.reserve_source == "pi":
        reserve = max(window // 4, LEAST_RESERVE)
        values = values.model_copy(update={"reserve_tokens": reserve, "reserve_source": "fitted"})
    if values.keep_source == "pi":
        threshold = window - values.reserve_tokens
        keep = max(threshold - WORKING_ROOM, window // 8)
        keep = min(keep, PiCompaction().keep_recent_tokens)
        values = values.model_copy(update={"keep_recent_tokens": keep, "keep_source": "fitted"})
    return values
