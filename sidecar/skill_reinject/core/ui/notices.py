"""What the user may be told at any event: the footer, problems, and what is said only once."""

from collections.abc import Collection

from ...protocol import CommandLine, Compaction, Effect, Footer, Notify, Refresh
from ...stored import Seen
from ..names import COMMAND
from ..restoring.compactions import has_auto_compact
from ..restoring.view import SessionView
from ..tracking.replay import SkipCause
from ..tracking.state import hint_key
from . import once, warnings, window_notices
from .format import how_to_switch_on, warn
from .once import Line

BOTH_COMPACT = (
    "pi-auto-compact and Pi's own compaction are both active, and either may compact. Skills are "
    'restored after both. To leave it to the extension, set "compaction": {"enabled": false} in '
    "settings.json."
)
SKIPPED: dict[SkipCause, str] = {
    "damaged": "Some of this extension's entries in the session are damaged and were skipped. "
    f"Check {COMMAND} list, and load any skill that is missing.",
    "newer": "Some entries in this session are from a newer version and were skipped. "
    "Update the extension to use them.",
}


def news(view: SessionView) -> list[Seen | Notify]:
    """Returns what is said only once, and has not been said yet."""
    if view.call.event.type in ("leaving", "complete"):
        return []
    lines = [*_undelivered(view), *_both_compact(view), *_welcome(view), *window_notices.new(view)]
    return once.tell(view, lines)


def _undelivered(view: SessionView) -> list[Line]:
    """Warns of texts that another extension took out of the payload, after the request has gone."""
    undelivered = (decision for decision in view.decisions.values() if decision.is_undelivered)
    by_key = {hint_key("undelivered", decision.item.key): decision for decision in undelivered}
    new = {key: decision for key, decision in by_key.items() if key not in view.state.reported}
    return [line._replace(new_keys=list(new)) for line in warnings.about_decisions(new.values())]


def _both_compact(view: SessionView) -> list[Line]:
    if not has_auto_compact(view) or not view.loaded_values.enabled:
        return []
    return once.if_new_to_the_user(view, "hint", BOTH_COMPACT, warns=True)


def _welcome(view: SessionView) -> list[Line]:
    """Tells a new user how to switch restoring on."""
    if isinstance(view.call.event, CommandLine):
        return []  # That command may be the very one that switches it on.
    if view.settings.enabled or view.configuration.layers["enabled"] == "session":
        return []
    if not view.host.has_settings_files:
        return []  # The program that embeds Pi has chosen this.
    text = f"Restoring is {how_to_switch_on(view.configuration)}"
    return once.if_new_to_the_user(view, "welcome", text, warns=False)


class Status:
    """The footer and the standing problems, each of which is sent when it changes."""

    def __init__(self) -> None:
        self._footer = ""
        self._problems: set[str] = set()

    def forget_footer(self) -> None:
        self._footer = ""

    def add_to(
        self, effects: list[Effect], view: SessionView, skipped: Collection[SkipCause]
    ) -> list[Effect]:
        if not _would_go_unseen(view):
            problems = view.configuration.problems + [SKIPPED[why] for why in sorted(skipped)]
            effects += [warn(problem) for problem in problems if problem not in self._problems]
            self._problems = set(problems)
        if (footer := _footer(view)) != self._footer:
            self._footer = footer
            effects.append(Footer(text=footer))
        return _with_one_notification(effects)


def _would_go_unseen(view: SessionView) -> bool:
    """Whether the session is being left, or the terminal is about to be redrawn."""
    event = view.call.event
    if event.type == "leaving":
        return True
    if view.host.mode != "tui":
        return False
    if isinstance(event, Refresh):
        return event.before_redraw
    return isinstance(event, Compaction) or event.type == "session_tree"


def _footer(view: SessionView) -> str:
    text = f"skills {'on' if view.settings.enabled else 'off'}·{len(view.items)}"
    if view.dropping_past:
        return f"{text} (server drops messages)"
    lost = sum(decision.is_lost for decision in view.decisions.values())
    return f"{text} ({lost} lost)" if lost else text


def _with_one_notification(effects: list[Effect]) -> list[Effect]:
    """Merges the notifications, since in the terminal UI a second one overwrites the first."""
    notices = [effect for effect in effects if isinstance(effect, Notify)]
    if len(notices) < 2:
        return effects
    warns = any(notice.level == "warning" for notice in notices)
    merged = Notify(
        level="warning" if warns else "info",
        text="\n".join(notice.text for notice in notices),
        after_redraw=any(notice.after_redraw for notice in notices),
    )
    return [*(effect for effect in effects if not isinstance(effect, Notify)), merged]
