"""When and how lost items go back (SPEC.md, "Delivery")."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ...protocol import CancelCompaction, Compaction, ContextEvent, Effect, NoteForSummary, Send
from ...stored import Delivery, Dropped, Placed, Restore, Stored
from ..tracking.file_state import NEVER
from . import finished, prompt_text
from .compose import compose, still_to_do
from .request import wanted_parts, with_only
from .rules import Decision, is_lacking
from .view import SessionView

# What a call gives rise to: entries for Pi to store, and other effects.
Results = Sequence[Stored | Effect]


class Cause(NamedTuple):
    reason: str
    source: Literal["auto", "manual"]
    inferred: bool
    is_idle: bool | None


# A compaction found in the branch, for which no event came.
UNANNOUNCED = Cause("unannounced", "auto", inferred=True, is_idle=None)


class Outcome(NamedTuple):
    """What was decided at one event."""

    # What is to be sent or named, now or later.
    decisions: list[Decision]
    delivery: Delivery
    cause: Cause
    # None if there is nothing to do, or the decisions are only a forecast.
    restore: Restore | None = None


def deliver(view: SessionView, restore: Restore, steer: bool = False) -> Restore | Send:
    """Pi ignores a stored entry. Without the guard, only a message can reach the model."""
    if view.settings.guard or not restore.lead_in:
        return restore
    text = prompt_text.text_of(restore, view.texts)
    return Send(how="steer" if steer else "append", restore=restore, text=text)


def has_auto_compact(view: SessionView) -> bool:
    commands = (name.partition(":")[0] for name in view.host.commands)
    return view.settings.integration != "off" and "auto-compact" in commands


def before_compaction(view: SessionView, event: Compaction) -> Results:
    call = view.call
    is_final = call.phase == "ended" and not (event.will_retry or call.queued)
    postpone = view.settings.postpone_final_compaction and not view.host.has_ui
    if postpone and is_final and event.reason != "manual":
        return [CancelCompaction()]
    note = finished.note(view, event)
    return [NoteForSummary(text=note)] if note else []


def dropped_by_the_user(view: SessionView, event: Compaction) -> list[Dropped]:
    """With `manual off`, what the user's own /compact took is only named."""
    if cause_of(view, event).source != "manual" or view.settings.reinject_on_manual_compaction:
        return []
    keys = [item.key for item in view.those("lost", "no room", "filtered", "file")]
    return [Dropped(reason="/compact", keys=keys)] if keys else []


def after_compaction(view: SessionView, event: Compaction) -> Outcome:
    decisions = _to_do(view)
    delivery = _choose(view, event) if _is_any_due(decisions) else "skip"
    restore = compose(view, decisions) if delivery in ("steer", "immediate") else None
    return Outcome(decisions, delivery, cause_of(view, event), restore)


def before_prompt(view: SessionView) -> Outcome:
    """The context ends with the prompt here, so a skill that the prompt loads is not due."""
    return _restore(view, _to_do(view), "defer")


def before_request(view: SessionView, has_start_changed: bool) -> Outcome:
    """What has been sent stays as it is, so in mid-run most things wait for the next prompt."""
    decisions = _to_do(view)
    is_free = has_start_changed or view.is_just_compacted or view.state.runs.has_unanswered_prompt
    if is_free or _has_the_user_asked(view, decisions):
        return _restore(view, decisions, "guard")
    return Outcome(decisions, "defer" if _is_any_due(decisions) else "skip", UNANNOUNCED)


def places(view: SessionView, event: ContextEvent, was_cut: bool) -> list[Placed]:
    """Fix the message of each restore that no request has carried yet."""
    start, index = event.start, None
    # Once the model has answered, the start of the request is in the provider's cache.
    if view.state.runs.has_unanswered_prompt and not (view.is_just_compacted or was_cut):
        index = view.context.latest_prompt(start.first)
    index = start.message if index is None else index
    message = None if index is None else view.context.messages[index].id
    unplaced = (sent.restore for sent in view.request.restores if not sent.placed)
    return [Placed(number=restore.number, message=message) for restore in unplaced]


def was_anything_cut(view: SessionView) -> bool:
    """A pruner has just taken something that the model had, so the cache is lost anyway."""
    for decision in view.decisions.values():
        item, had = decision.item, decision.item.shown.had
        _, sent = view.request.mentioned.get(item.key) or (None, None)
        since = sent.at if sent else view.state.compaction.at
        is_gone = decision.action in ("send", "name") and is_lacking(item, decision.reason)
        if is_gone and item.shown.version.at > since and (had or not view.call.can_filter):
            return True
    return False


def withdrawals(view: SessionView) -> list[Restore]:
    """After a command: replacements, so that even a shim without a sidecar sends nothing more."""
    changed = ((sent, wanted_parts(sent, view.everything)) for sent in view.state.sent.values())
    return [
        with_only(sent.restore, parts)
        for sent, parts in changed
        if len(parts) < len(sent.restore.parts)
    ]


def cause_of(view: SessionView, event: Compaction) -> Cause:
    if event.reason != "manual":
        return Cause(event.reason, "auto", False, event.is_idle)
    # Pi gives the same reason for /compact and for an extension's ctx.compact().
    suspect = event.from_extension or any("compact" in c.lower() for c in view.host.commands)
    inferred = event.interrupted_run or (suspect and view.settings.integration != "off")
    return Cause(event.reason, "auto" if inferred else "manual", inferred, event.is_idle)


def may_be_a_loop(view: SessionView, event: Compaction) -> bool:
    """Pi's own compactions are ordinary, however close together, and so are those typed by hand."""
    if event.reason != "manual":
        return False
    # Who wrote a summary says nothing about who asked for it.
    may_be_typed = event.from_extension or cause_of(view, event).source == "manual"
    return event.interrupted_run or not may_be_typed


def _to_do(view: SessionView) -> list[Decision]:
    return still_to_do(view, view.decisions.values()) if view.settings.enabled else []


def _is_any_due(decisions: list[Decision]) -> bool:
    """Whether there is more to do than to name what has been let go."""
    let_go = ("finished", "carried", "/compact")
    return any(d.action == "send" or d.reason not in let_go for d in decisions)


def _restore(view: SessionView, decisions: list[Decision], delivery: Delivery) -> Outcome:
    restore = compose(view, decisions) if decisions else None
    return Outcome(decisions, delivery if _is_any_due(decisions) else "skip", UNANNOUNCED, restore)


def _has_the_user_asked(view: SessionView, decisions: list[Decision]) -> bool:
    """A command or a change of model in mid-run takes effect at once, and costs the cache."""
    asked = max([view.state.switched, *(decision.item.wishes.pin for decision in decisions)])
    last_restore = max((sent.at for sent in view.state.sent.values()), default=NEVER)
    return asked > last_restore and asked.step > view.state.runs.prompt_step


def _choose(view: SessionView, event: Compaction) -> Delivery:
    call, settings = view.call, view.settings
    # A manual compaction aborts the run first, whatever the phase seems to be.
    in_mid_run = event.reason != "manual" and call.phase in ("preparing", "running")
    if in_mid_run or event.will_retry:
        # A message of ours that misses the next request would cause a request of its own.
        would_be_late = call.queued or call.phase == "preparing"
        return "defer" if would_be_late and not settings.guard else "steer"
    return "immediate" if settings.integration == "immediate" and view.host.has_ui else "defer"
