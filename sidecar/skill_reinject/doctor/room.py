"""The checks of Pi's compaction values, and of the room that they leave for skills."""

import json
from collections.abc import Iterator

from ..core.budget import sharing
from ..core.budget.outlook import Outlook
from ..core.budget.sharing import PIS_ANSWER_MARGIN, ROOM_FOR_AN_ANSWER, USUAL_SKILL_TOKENS
from ..core.names import COMMAND
from ..core.services import Diagnostics
from ..core.text import version_numbers
from ..core.ui import budget_text
from ..settings import Configuration, PiCompaction
from .checks import Finding

PI_WITH_MODEL_OVERRIDES = (0, 86, 0)


def findings(
    outlook: Outlook, selected_model: str, configuration: Configuration, pi_version: str
) -> Iterator[Finding]:
    better_values = _how_to_get_better_values(outlook, selected_model, configuration, pi_version)
    yield _compaction(outlook, better_values)
    if outlook.limits.window:
        yield Finding("note", "window", budget_text.where_the_window_goes(outlook))
    yield _budget(outlook, better_values, configuration.settings.enabled)


def server(session: Diagnostics) -> Iterator[Finding]:
    if session.about_the_server:
        yield Finding("warn", "server", session.about_the_server)


def _compaction(outlook: Outlook, better_values: str | None) -> Finding:
    limits, compaction = outlook.limits, outlook.values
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
    if compaction.reserve_tokens < ROOM_FOR_AN_ANSWER:
        answer = max(1, compaction.reserve_tokens - PIS_ANSWER_MARGIN)
        text = (
            f"{facts}. That leaves only {answer:,} tokens for an answer just before a compaction; "
            f"set compaction.reserveTokens to {ROOM_FOR_AN_ANSWER:,} or more"
        )
        return Finding("warn", "compaction", text)
    if outlook.shares.half_of_the_room(wording=0) < USUAL_SKILL_TOKENS:
        return Finding("warn", "compaction", f"{facts}. It will compact often")
    return Finding("ok", "compaction", facts)


def _budget(outlook: Outlook, better_values: str | None, is_enabled: bool) -> Finding:
    limit, budget = outlook.budget.limit, budget_text.shown_budget(outlook)
    remedy = budget_text.remedy(limit, outlook.limits)
    if limit in ("threshold", "ceiling") and better_values:
        remedy = better_values
    cause, for_more = budget_text.cause(limit, outlook.limits), f"For more, {remedy}"
    why = f"{cause} {for_more}"
    if outlook.left_out:
        choice = f"To choose what stays, use {COMMAND} pin and forget."
        text = f"{budget_text.about_what_will_not_fit(outlook)} {cause} {choice} {for_more}"
        return Finding("warn", "budget", text)
    largest = budget_text.shown_budget(outlook.with_the_least_kept()) if is_enabled else budget
    size = f"about {budget:,} tokens"
    if largest > budget:
        size += f", and up to {largest:,} if the skills in use need it"
    if largest >= USUAL_SKILL_TOKENS:
        return Finding("ok", "budget", f"{size}. {why}")
    return Finding("warn", "budget", f"{size}, and a usual skill has {USUAL_SKILL_TOKENS:,}. {why}")


def _how_to_get_better_values(
    outlook: Outlook, selected_model: str, configuration: Configuration, pi_version: str
) -> str | None:
    """Says how to get the values that we would choose, if those leave more room."""
    window = outlook.limits.window
    ours = outlook.with_values(PiCompaction()).fitted()
    if window < sharing.SMALL_WINDOWS.start or ours.shares.room <= max(outlook.shares.room, 0):
        return None
    if outlook.values.sources == {"pi"} and not configuration.settings.enabled:
        return "switch restoring on, which fits Pi's compaction to this window"
    better = ours.values
    values = {"reserveTokens": better.reserve_tokens, "keepRecentTokens": better.keep_recent_tokens}
    has_overrides = version_numbers(pi_version) >= PI_WITH_MODEL_OVERRIDES
    section = {"modelOverrides": {selected_model: values}} if has_overrides else values
    return f'put this in settings.json: "compaction": {json.dumps(section, ensure_ascii=False)}'
