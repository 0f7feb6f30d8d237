"""When a restore is made (SPEC.md, "Delivery")."""

from collections.abc import Sequence
from typing import NamedTuple

from ...protocol import Compaction, ContextEvent, Effect, Send
from ...stored import Delivery, Part, Restore, Stored
from ..tracking.file_state import NEVER
from . import outdated, prompt_text, rules
from .compactions import UNANNOUNCED, Cause, cause_of
from .compose import compose, still_to_do
from .decision import Decision
from .view import SessionView

# What a call gives rise to: entries for Pi to store, and other effects.
Results = Sequence[Stored | Effect]


class Outcome(NamedTuple):
    """What was decided at one event."""

    # What is to be sent or named, now or later.
    to_do: list[Decision]
    delivery: Delivery
    cause: Cause
    # None if there is nothing to do, or it is not to be done yet.
    restore: Restore | None = None


def deliver(view: SessionView, restore: Restore, steer: bool = False) -> Restore | Send:
    """Returns the restore as an entry, or as a message if the guard is off.

    Pi ignores a stored entry, so without the guard only a message can reach the model.
    """
    if view.settings.guard or not restore.first_line:
        return restore
    text = prompt_text.text_of(restore, view.texts)
    return Send(how="steer" if steer else "append", restore=restore, text=text)


def after_compaction(view: SessionView, event: Compaction) -> Outcome:
    to_do = _to_do(view)
    delivery = _choose(view) if _is_any_due(view) else "skip"
    restore = _restore(view, to_do) if delivery in ("steer", "immediate") else None
    return Outcome(to_do, delivery, cause_of(view, event), restore)


def before_prompt(view: SessionView) -> Outcome:
    """Makes the restore that goes with a prompt. A skill that the prompt loads is not due."""
    to_do = _to_do(view)
    delivery: Delivery = "defer" if _is_any_due(view) else "skip"
    return Outcome(to_do, delivery, UNANNOUNCED, _restore(view, to_do))


def before_request(view: SessionView, is_cache_lost: bool) -> Outcome:
    """Makes a restore for an outgoing request, if that costs no cache or the user has asked.

    Anything else that becomes due in the middle of a run waits for the next prompt.
    """
    to_do = _to_do(view)
    costs_nothing = is_cache_lost or view.is_just_compacted or view.state.runs.has_unanswered_prompt
    goes_now = costs_nothing or _has_the_user_asked(view, to_do)
    delivery: Delivery = "guard" if goes_now else "defer"
    restore = _restore(view, to_do) if goes_now else None
    return Outcome(to_do, delivery if _is_any_due(view) else "skip", UNANNOUNCED, restore)


def _to_do(view: SessionView) -> list[Decision]:
    return still_to_do(view, view.decisions.values()) if view.settings.enabled else []


def _is_any_due(view: SessionView) -> bool:
    """Whether there is more to do than to name what has been let go."""
    if not view.settings.enabled:
        return False
    return bool(view.plan.users_request) or any(map(rules.is_wanted_back, view.decisions.values()))


def _restore(view: SessionView, to_do: list[Decision]) -> Restore | None:
    """Returns the restore to store now, or None if it is empty or must wait for a request.

    Of some items, only an outgoing request shows what may be sent.
    """
    is_a_request = isinstance(view.call.event, ContextEvent)
    if view.settings.guard and not is_a_request:
        due = (decision for decision in view.decisions.values() if decision.is_due)
        if any(d.naming.awaits_a_request or d.is_unchecked for d in due):
            return None  # The guard then makes one restore for them all.
    ready = [decision for decision in to_do if not decision.naming.awaits_a_request]
    updates, users_request = _updates(view), view.plan.users_request
    if not ready and not updates and not users_request:
        return None
    return compose(view, ready, updates, users_request)


def _updates(view: SessionView) -> list[Part]:
    """Returns the notes on changed files. They go only with a prompt, where they cost no cache."""
    event = view.call.event
    has_a_prompt = event.type == "before_agent_start"
    if isinstance(event, ContextEvent):
        has_a_prompt = view.state.runs.has_unanswered_prompt
    return outdated.updates(view) if has_a_prompt and view.settings.enabled else []


def _has_the_user_asked(view: SessionView, to_do: list[Decision]) -> bool:
    """Whether a command or a change of model has come in this run, since the last restore."""
    state = view.state
    asked_at = max([state.switched_at, *(decision.item.state.pinned_at for decision in to_do)])
    last_restore_at = max((sent.at for sent in state.restores.values()), default=NEVER)
    return asked_at > last_restore_at and asked_at.step > state.runs.prompt_step


def _choose(view: SessionView) -> Delivery:
    call, settings = view.call, view.settings
    if not view.is_a_request_coming:
        is_immediate = settings.integration == "immediate" and view.host.has_ui
        return "immediate" if is_immediate else "defer"
    # A message of ours that misses the next request would cause a request of its own.
    would_be_late = call.queued or call.phase == "preparing"
    return "defer" if would_be_late and not settings.guard else "steer"
