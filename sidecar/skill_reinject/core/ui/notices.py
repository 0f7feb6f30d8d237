"""What any event may cause: the footer, warnings about problems, and two one-time hints."""

from collections.abc import Collection

from ...protocol import Compaction, Effect, Footer, Notify, Refresh, Words
from ..restoring.delivery import has_auto_compact
from ..restoring.view import SessionView
from ..tracking.migration import Skipped
from .format import COMMAND, how_to_switch_on, names, say
from .overview import is_lost

BOTH_COMPACT = (
    "pi-auto-compact and Pi's own compaction are both active, and either may compact. Skills are "
    'restored after both. To leave it to the extension, set "compaction": {"enabled": false} in '
    "settings.json."
)
SKIPPED: dict[Skipped, str] = {
    "damaged": "some of this extension's entries in the session are damaged and were skipped. "
    f"Check {COMMAND} list, and load any skill that is missing.",
    "newer": "some entries in this session are from a newer version and were skipped. "
    "Update the extension to use them.",
}


class Notices:
    def __init__(self) -> None:
        self._footer = ""
        self._problems: set[str] = set()
        self._undelivered: set[str] = set()
        self._has_started = False

    def forget_footer(self) -> None:
        self._footer = ""

    def add_to(
        self, effects: list[Effect], view: SessionView, skipped: Collection[Skipped]
    ) -> list[Effect]:
        if not _will_be_erased(view):
            effects += self._new_problems(view, skipped) + self._newly_undelivered(view)
            effects += self._welcome(view)
        if (footer := _footer(view)) != self._footer:
            self._footer = footer
            effects.append(Footer(text=footer))
        return _with_one_notification(effects)

    def _new_problems(self, view: SessionView, skipped: Collection[Skipped]) -> list[Notify]:
        """Each is reported once, until it has been fixed."""
        problems = view.configuration.problems + [SKIPPED[why] for why in sorted(skipped)]
        if view.host.has_ui and view.limits.compaction.enabled and has_auto_compact(view):
            problems.append(BOTH_COMPACT)
        new = [problem for problem in problems if problem not in self._problems]
        self._problems = set(problems)
        if BOTH_COMPACT in new and not view.services.claim_hint(view.host, "hint"):
            new.remove(BOTH_COMPACT)
        return [say(problem, "warning") for problem in new]

    def _newly_undelivered(self, view: SessionView) -> list[Notify]:
        new = [item for item in view.those("not delivered") if item.key not in self._undelivered]
        if not new:
            return []
        self._undelivered.update(item.key for item in new)
        text = (
            f"the model did not get {names(new)}: another extension rebuilt the provider's request "
            "without the restore. Load it again with /skill:name, or turn that extension off."
        )
        return [say(text, "warning")]

    def _welcome(self, view: SessionView) -> list[Notify]:
        if isinstance(view.call.event, Words):
            return []  # That command may be the very one that switches it on.
        is_first, self._has_started = not self._has_started, True
        by_choice = view.configuration.layers["enabled"] == "session"
        if not is_first or view.settings.enabled or by_choice or not view.host.has_ui:
            return []
        is_new = view.services.claim_hint(view.host, "welcome")
        return [say(how_to_switch_on(view.configuration))] if is_new else []


def _will_be_erased(view: SessionView) -> bool:
    event = view.call.event
    redraw = isinstance(event, Compaction) or (isinstance(event, Refresh) and event.before_redraw)
    # Nobody would see what is said to a session that is being left.
    if event.type == "leaving":
        return True
    return (redraw or event.type == "session_tree") and view.host.mode == "tui"


def _footer(view: SessionView) -> str:
    text = f"skills {'on' if view.settings.enabled else 'off'}·{len(view.items)}"
    lost = sum(map(is_lost, view.decisions.values()))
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
