"""The checks of Pi's compaction values, and of the room that they leave for skills."""

import json
from collections.abc import Iterator

from ..core.budget import dropping, fitting
from ..core.budget.forecast import USUAL_SKILL_TOKENS
from ..core.budget.limits import LEAST_RESERVE, PIS_ANSWER_MARGIN
from ..core.services import Diagnostics, Room
from ..core.text import version_numbers
from ..core.ui import budget_text
from ..settings import Configuration
from .checks import Finding

PI_WITH_MODEL_OVERRIDES = (0, 86, 0)


def findings(room: Room, configuration: Configuration, pi_version: str) -> Iterator[Finding]:
    better_values = _how_to_get_better_values(room, configuration, pi_version)
    yield _compaction(room, better_values)
    yield _budget(room, better_values)


def server(session: Diagnostics) -> Iterator[Finding]:
    if session.dropping_past:
        model = session.room.forecast.limits.model
        yield Finding("warn", "server", dropping.warning(model, session.dropping_past))


def _compaction(room: Room, better_values: str | None) -> Finding:
    limits = room.forecast.limits
    compaction = limits.compaction
    values = budget_text.values_in_force(compaction)
    if not compaction.enabled:
        text = "Pi's own is off; unless an extension compacts, set compaction.enabled to true"
        return Finding("note", "compaction", f"{text}. {values}")
    if not limits.window:
        return Finding("ok", "compaction", values)

    remedy = better_values or "use a larger window"
    if limits.threshold <= 0:
        text = f"the reserve fills the {limits.window:,}-token window of {limits.model}"
        return Finding("FAIL", "compaction", f"{text}, so Pi would loop: {values}; {remedy}")
    facts = f"{limits.model} compacts at {limits.threshold:,}, with {values}"
    if compaction.keep_recent_tokens >= limits.threshold:
        text = f"{facts}. Pi keeps more than that, so it would loop; {remedy}"
        return Finding("FAIL", "compaction", text)
    if compaction.reserve_tokens < LEAST_RESERVE:
        answer = max(1, compaction.reserve_tokens - PIS_ANSWER_MARGIN)
        text = (
            f"{facts}. That leaves only {answer:,} tokens for an answer just before a compaction; "
            f"set compaction.reserveTokens to {LEAST_RESERVE:,} or more"
        )
        return Finding("warn", "compaction", text)
    if room.forecast.lacks_room:
        return Finding("warn", "compaction", f"{facts}. It will compact often")
    return Finding("ok", "compaction", facts)


def _budget(room: Room, better_values: str | None) -> Finding:
    limits = room.forecast.limits
    remedy = budget_text.remedy(room.limit, limits)
    if room.limit == "threshold" and better_values:
        remedy = better_values
    why = f"{budget_text.cause(room.limit, limits)} For more, {remedy}"
    if room.budget >= USUAL_SKILL_TOKENS:
        return Finding("ok", "budget", f"about {room.budget:,} tokens. {why}")
    text = f"about {room.budget:,} tokens, and a usual skill has {USUAL_SKILL_TOKENS:,}. {why}"
    return Finding("warn", "budget", text)


def _how_to_get_better_values(
    room: Room, configuration: Configuration, pi_version: str
) -> str | None:
    better, limits = room.forecast.better_values, room.forecast.limits
    if better is None:
        return None
    would_be_fitted = limits.window in fitting.SMALL_WINDOWS and limits.compaction.sources == {"pi"}
    if would_be_fitted and not configuration.settings.enabled:
        return "switch restoring on, which fits Pi's compaction to this window"
    values = {"reserveTokens": better.reserve_tokens, "keepRecentTokens": better.keep_recent_tokens}
    has_overrides = version_numbers(pi_version) >= PI_WITH_MODEL_OVERRIDES
    section = {"modelOverrides": {room.selected_model: values}} if has_overrides else values
    return f'put this in settings.json: "compaction": {json.dumps(section, ensure_ascii=False)}'
