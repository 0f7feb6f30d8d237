"""When and how lost skills go back (SPEC.md, "Delivery")."""

from typing import Literal, NamedTuple

from ...protocol import Append, CancelCompaction, Compaction, Effect, Outgoing, Send, Summarise
from ...stored import Delivery, RestoreMessage, Stored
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
    """What was decided at one event, and the effects that carry it out."""

    plan: Plan
    delivery: Delivery
    cause: Cause
    effects: list[Effect]
    copy: RestoreMessage | None = None


def store(entry: Stored) -> Append:
    return Append(custom_type=entry.custom_type, data=entry.to_data())


def send(message: RestoreMessage, how: Literal["steer", "append", "after_run"]) -> Send:
    details = message.details.to_data()
    return Send(how=how, message=Outgoing(parts=message.parts, details=details))


def has_auto_compact(view: SessionView) -> bool:
    commands = (name.partition(":")[0] for name in view.host.commands)
    return view.settings.integration != "off" and "auto-compact" in commands


def before_compaction(view: SessionView, event: Compaction) -> list[Effect]:
    call = view.call
    is_final = call.phase == "ended" and not (event.will_retry or call.queued)
    postpone = view.settings.postpone_final_compaction and not view.host.has_ui
    if postpone and is_final and event.reason != "manual":
        return [CancelCompaction()]
    return [Summarise(weightless=view.settings.guard, note=finished.note(view, event))]


def after_compaction(view: SessionView, event: Compaction) -> Outcome:
    cause = cause_of(view, event)
    delivery = _choose(view, event, cause)
    plan = make_plan(view, [] if delivery == "skip" else view.those("pending"))
    if delivery not in ("steer", "immediate"):
        return Outcome(plan, delivery, cause, [])
    message = send(compose(view, plan), "steer" if delivery == "steer" else "append")
    return Outcome(plan, delivery, cause, [message])


def before_prompt(view: SessionView) -> Outcome:
    """The context ends with the prompt here, so a skill that the prompt loads is not pending."""
    pending = view.those("pending")
    plan = make_plan(view, pending)
    effects: list[Effect] = [] if plan.is_empty else [send(compose(view, plan), "append")]
    return Outcome(plan, "defer" if pending else "skip", UNANNOUNCED, effects)


def before_request(view: SessionView) -> Outcome:
    """Its copy is stored, and is still to be added to this request."""
    pending = view.those("pending")
    plan = make_plan(view, pending)
    copy = None if plan.is_empty else compose(view, plan)
    effects: list[Effect] = [store(copy)] if copy else []
    return Outcome(plan, "guard" if pending else "skip", UNANNOUNCED, effects, copy)


def cause_of(view: SessionView, event: Compaction) -> Cause:
    if event.reason != "manual":
        return Cause(event.reason, "auto", False, event.is_idle)
    # Pi gives the same reason for /compact and for an extension's ctx.compact().
    suspect = event.from_extension or any("compact" in c.lower() for c in view.host.commands)
    inferred = suspect and view.settings.integration != "off"
    return Cause(event.reason, "auto" if inferred else "manual", inferred, event.is_idle)


def _choose(view: SessionView, event: Compaction, cause: Cause) -> Delivery:
    call, settings = view.call, view.settings
    if not view.those("pending"):
        return "skip"
    if cause.source == "manual" and not settings.reinject_on_manual_compaction:
        return "skip"
    # A manual compaction aborts the run first, whatever the phase seems to be.
    in_run = event.reason != "manual"
    between_turns = in_run and (call.phase == "running" or event.will_retry)
    if between_turns and not call.queued:
        return "steer"
    if between_turns or (
        in_run and (call.phase == "preparing" or (call.queued and call.phase == "ended"))
    ):
        return "guard" if settings.guard else "defer"
    return "immediate" if settings.integration == "immediate" and view.host.has_ui else "defer"
