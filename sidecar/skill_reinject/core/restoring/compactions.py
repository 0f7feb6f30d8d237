"""Why a compaction came, and what we do about the compaction itself."""

from typing import Literal, NamedTuple

from ...protocol import CancelCompaction, Compaction, NoteForSummary
from ...stored import Dropped, Seen
from . import finished, rules
from .view import SessionView


class Cause(NamedTuple):
    """Why a compaction came."""

    reason: str
    source: Literal["auto", "manual"]
    inferred: bool
    is_idle: bool | None


# A compaction that was found in the branch, and for which no event came.
UNANNOUNCED = Cause("unannounced", "auto", inferred=True, is_idle=None)


def cause_of(view: SessionView, event: Compaction) -> Cause:
    if event.reason != "manual":
        return Cause(event.reason, "auto", False, event.is_idle)
    # Pi gives the same reason for /compact and for an extension's ctx.compact().
    inferred = _seems_to_be_an_extensions(view, event)
    return Cause(event.reason, "auto" if inferred else "manual", inferred, event.is_idle)


def _seems_to_be_an_extensions(view: SessionView, event: Compaction) -> bool:
    if event.interrupted_run:
        return True
    if view.settings.integration == "off":
        return False
    return event.from_extension or any("compact" in name.lower() for name in view.host.commands)


def may_be_a_loop(view: SessionView, event: Compaction) -> bool:
    """Whether another extension asked for the compaction, and so may be reacting to our text.

    Pi's own compactions are ordinary, however close together, and so are those typed by hand.
    """
    if event.reason != "manual":
        return False
    if event.interrupted_run:
        return True
    if event.from_extension:
        return False  # Who wrote a summary says nothing about who asked for it.
    return cause_of(view, event).source == "auto"


def has_auto_compact(view: SessionView) -> bool:
    """Whether the extension pi-auto-compact is loaded, as its command shows."""
    # Pi adds ":1" to the name of a command that is registered twice.
    commands = (name.partition(":")[0] for name in view.host.commands)
    return view.settings.integration != "off" and "auto-compact" in commands


def before(view: SessionView, event: Compaction) -> list[CancelCompaction | NoteForSummary | Seen]:
    """Cancels the compaction, or else gives the summariser our note on finished skills."""
    if _is_to_be_postponed(view, event):
        return [CancelCompaction()]
    note = finished.note(view, event)
    return [*_measurement(view), *([NoteForSummary(text=note)] if note else [])]


def _measurement(view: SessionView) -> list[Seen]:
    """Stores how dense the system prompt is, since the answer that shows it is about to go."""
    density = view.room.size.fixed_density if view.items else None
    if density is None or density == view.inputs.usage.densities.fixed:
        return []
    return [Seen(fixed_bytes_per_token=density)]


def _is_to_be_postponed(view: SessionView, event: Compaction) -> bool:
    """Whether it follows a batch job's last answer, so that nothing would read its summary."""
    if not view.settings.postpone_final_compaction or view.host.has_ui:
        return False
    if event.reason == "manual" or event.will_retry:
        return False
    return view.call.phase == "ended" and not view.call.queued


def dropped_by_the_user(view: SessionView, event: Compaction) -> list[Dropped]:
    """Records what the user's own /compact took, if `manual off` says that it stays out."""
    if view.settings.reinject_on_manual_compaction or cause_of(view, event).source != "manual":
        return []
    keys = [key for key, decision in view.decisions.items() if rules.is_wanted_back(decision)]
    return [Dropped(reason="/compact", keys=keys)] if keys else []
