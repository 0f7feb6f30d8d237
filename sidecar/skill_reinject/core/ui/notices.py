"""What any event may cause: the footer, warnings about problems, and two one-time hints."""

from collections.abc import Collection

from ...protocol import CommandLine, Compaction, Effect, Footer, Notify, Refresh
from ..names import COMMAND
from ..restoring.compactions import has_auto_compact
from ..restoring.view import SessionView
from ..tracking.replay import SkipCause
from . import warnings
from .format import how_to_switch_on, say, warn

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


class Notices:
    def __init__(self) -> None:
        self._footer = ""
        self._problems: set[str] = set()
        # The keys of the items of which the user knows that another extension took them out.
        self._undelivered: set[str] = set()
        self._has_started = False

    def forget_footer(self) -> None:
        self._footer = ""

    def add_to(
        self, effects: list[Effect], view: SessionView, skipped: Collection[SkipCause]
    ) -> list[Effect]:
        if not _would_go_unseen(view):
            effects += self._new_problems(view, skipped)
            effects += self._newly_undelivered(view)
            effects += self._welcome(view)
        if (footer := _footer(view)) != self._footer:
            self._footer = footer
            effects.append(Footer(text=footer))
        return _with_one_notification(effects)

    def _new_problems(self, view: SessionView, skipped: Collection[SkipCause]) -> list[Notify]:
        """Each is reported once, until it has been fixed."""
        problems = view.configuration.problems + [SKIPPED[why] for why in sorted(skipped)]
        do_both_compact = has_auto_compact(view) and view.loaded_values.enabled
        if do_both_compact and view.host.has_ui:
            problems.append(BOTH_COMPACT)
        new = [problem for problem in problems if problem not in self._problems]
        self._problems = set(problems)
        if BOTH_COMPACT in new and not view.services.claim_hint(view.host, "hint"):
            new.remove(BOTH_COMPACT)
        return list(map(warn, new))

    def _newly_undelivered(self, view: SessionView) -> list[Notify]:
        """This shows only once a request has gone out, when no report or restore can tell it."""
        undelivered = {key: d for key, d in view.decisions.items() if d.is_undelivered}
        new = [decision for key, decision in undelivered.items() if key not in self._undelivered]
        self._undelivered.update(undelivered)
        return [warn(line.text) for line in warnings.about_decisions(new)]

    def _welcome(self, view: SessionView) -> list[Notify]:
        if isinstance(view.call.event, CommandLine):
            return []  # That command may be the very one that switches it on.
        if self._has_started:
            return []
        self._has_started = True
        if view.settings.enabled or not view.host.has_ui:
            return []
        if view.configuration.layers["enabled"] == "session":
            return []  # The user has switched it off.
        if not view.services.claim_hint(view.host, "welcome"):
            return []
        return [say(f"Restoring is {how_to_switch_on(view.configuration)}")]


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
    """In the terminal UI, a second notification would overwrite the first."""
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
