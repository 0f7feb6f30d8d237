"""When and how lost skills go back (SPEC.md, "Delivery")."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ...protocol import Append, CancelCompaction, Compaction, Effect, NoteForSummary, Send
from ...stored import Delivery, Place, Restore, Stored
from ..tracking.skill import Skill
from . import finished
from .message import compose
from .plan import Plan, make_plan
from .view import SessionView


class Cause(NamedTuple):
    reason: str
    source: Literal["auto", "manual"]
    inferred: bool
    is_idle: bool | None


# A compaction found in the branch, for which no event came.
UNANNOUNCED = Cause("unannounced", "auto", inferred=True, is_idle=None)


class Outcome(NamedTuple):
    """What was decided at one event."""

    plan: Plan
    delivery: Delivery
    cause: Cause
    # None if the plan is empty, or is only a forecast.
    restore: Restore | None = None
    # What the user's own /compact dropped, and is only to be named.
    held: Sequence[Skill] = ()


def store(entry: Stored) -> Append:
    return Append(custom_type=entry.custom_type, data=entry.model_dump(mode="json"))


def deliver(view: SessionView, restore: Restore, steer: bool = False) -> Effect:
    """Pi ignores a stored entry. Without the guard, only a message can reach the model."""
    if view.settings.guard or not restore.parts:
        return store(restore)
    return Send(how="steer" if steer else "append", restore=restore)


def place_for_next_prompt(view: SessionView) -> Place:
    """Once the model has answered, the start of the request is in the provider's cache."""
    return "start" if view.context.is_just_compacted else "prompt"


def has_auto_compact(view: SessionView) -> bool:
    commands = (name.partition(":")[0] for name in view.host.commands)
    return view.settings.integration != "off" and "auto-compact" in commands


def before_compaction(view: SessionView, event: Compaction) -> list[Effect]:
    call = view.call
    is_final = call.phase == "ended" and not (event.will_retry or call.queued)
    postpone = view.settings.postpone_final_compaction and not view.host.has_ui
    if postpone and is_final and event.reason != "manual":
        return [CancelCompaction()]
    note = finished.note(view, event)
    return [NoteForSummary(text=note)] if note else []


def after_compaction(view: SessionView, event: Compaction) -> Outcome:
    cause = cause_of(view, event)
    is_left_alone = cause.source == "manual" and not view.settings.reinject_on_manual_compaction
    pending = view.those("pending")
    held = [skill for skill in pending if is_left_alone and not skill.follows_a_pin]
    due = [skill for skill in pending if not is_left_alone or skill.follows_a_pin]
    delivery = _choose(view, event) if due else "skip"
    plan = make_plan(view, due)
    is_now = delivery in ("steer", "immediate")
    return Outcome(plan, delivery, cause, compose(view, plan, "start") if is_now else None, held)


def before_prompt(view: SessionView) -> Outcome:
    """The context ends with the prompt here, so a skill that the prompt loads is not pending."""
    return _restore_pending(view, "defer", place_for_next_prompt(view))


def before_request(view: SessionView) -> Outcome:
    place = _place_in_this_request(view)
    return _restore_pending(view, "guard" if place else "defer", place)


def _restore_pending(view: SessionView, delivery: Delivery, place: Place | None) -> Outcome:
    pending = view.those("pending")
    plan = make_plan(view, pending)
    restore = compose(view, plan, place) if place and not plan.is_empty else None
    return Outcome(plan, delivery if pending else "skip", UNANNOUNCED, restore)


def _place_in_this_request(view: SessionView) -> Place | None:
    """What has been sent stays as it is. None means that the restore waits for the next prompt."""
    was_pruned = any(skill.latest.was_present for skill in view.those("pending"))
    if was_pruned or view.context.is_just_compacted:
        return "start"
    if view.ledger.has_unanswered_prompt:
        return "prompt"
    return "start" if view.ledger.start_may_change else None


def cause_of(view: SessionView, event: Compaction) -> Cause:
    if event.reason != "manual":
        return Cause(event.reason, "auto", False, event.is_idle)
    # Pi gives the same reason for /compact and for an extension's ctx.compact().
    suspect = event.from_extension or any("compact" in c.lower() for c in view.host.commands)
    inferred = event.interrupted_run or (suspect and view.settings.integration != "off")
    return Cause(event.reason, "auto" if inferred else "manual", inferred, event.is_idle)


def _choose(view: SessionView, event: Compaction) -> Delivery:
    call, settings = view.call, view.settings
    # A manual compaction aborts the run first, whatever the phase seems to be.
    in_mid_run = event.reason != "manual" and call.phase in ("preparing", "running")
    if in_mid_run or event.will_retry:
        # A message of ours that misses the next request would cause a request of its own.
        would_be_late = call.queued or call.phase == "preparing"
        return "defer" if would_be_late and not settings.guard else "steer"
    return "immediate" if settings.integration == "immediate" and view.host.has_ui else "defer"
