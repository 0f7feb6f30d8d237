"""What the user is told about a model's window, once for each model."""

from collections.abc import Iterator

from ...protocol import Notify
from ..budget import dropping
from ..budget.forecast import USUAL_SKILL_TOKENS
from ..names import COMMAND
from ..restoring.view import SessionView
from ..text import digest
from .format import say, warn


class WindowNotices:
    def __init__(self) -> None:
        # Pairs of a subject and a model.
        self._told: set[tuple[str, str]] = set()

    def new(self, view: SessionView) -> list[Notify]:
        if not view.settings.enabled:
            return []
        # They come as a session starts, when Pi may still draw the terminal anew.
        return [notice.model_copy(update={"after_redraw": True}) for notice in self._new(view)]

    def _new(self, view: SessionView) -> Iterator[Notify]:
        is_fitted = "fitted" in view.compaction.sources
        if is_fitted and self._is_first("fitted", view) and _is_news_to_the_user(view):
            yield say(_about_fitted_values(view))
        has_pis_own_values = view.call.compaction is not None
        if has_pis_own_values and view.forecast.lacks_room and self._is_first("no room", view):
            yield warn(_about_the_lack_of_room(view))
        if view.dropping_past and self._is_first("dropping", view):
            yield warn(dropping.warning(view.call.model, view.dropping_past))

    def _is_first(self, subject: str, view: SessionView) -> bool:
        key = (subject, view.call.model)
        is_first = key not in self._told
        self._told.add(key)
        return is_first


def _is_news_to_the_user(view: SessionView) -> bool:
    host = view.host
    if not host.has_ui:
        return False
    if not host.has_settings_files:
        return True  # There is no folder in which to remember it for later sessions.
    return view.services.claim_hint(host, f"fitted-{digest(view.call.model)}")


def _about_fitted_values(view: SessionView) -> str:
    limits, compaction = view.unmeasured_limits, view.compaction
    return (
        f"To leave room for skills on {limits.model}, Pi now compacts at {limits.threshold:,} "
        f"tokens and keeps the last {compaction.keep_recent_tokens:,}. To choose for yourself, set "
        f"compaction.reserveTokens (now {compaction.reserve_tokens:,}) and "
        "compaction.keepRecentTokens in settings.json."
    )


def _about_the_lack_of_room(view: SessionView) -> str:
    return (
        f"After a compaction, {view.call.model} will have room for about "
        f"{round(view.forecast.budget.total):,} tokens of skills, and a usual skill has "
        f"{USUAL_SKILL_TOKENS:,}. {COMMAND} doctor says what would make room."
    )
