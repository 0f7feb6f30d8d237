"""When and how lost items go back (SPEC.md, "Delivery")."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ...protocol import CancelCompaction, Compaction, ContextEvent, Effect, NoteForSummary, Send
from ...stored import Delivery, Dropped, MessageId, Part, Restore, Stored
from ..tracking.file_state import NEVER
from . import finished, outdated, prompt_text, rules
from .compose import compose, still_to_do
from .decision import Decision
from .request import wanted_parts, with_only
from .view import SessionView

# What a call gives rise to: entries for Pi to store, and other effects.
Results = Sequence[Stored | Effect]


class Cause(NamedTuple):
    """Why a compaction came."""

    reason: str
    source: Literal["auto", "manual"]
    inferred: bool
    is_idle: bool | None


# A compaction found in the branch, for which no event came.
UNANNOUNCED = Cause("unannounced", "auto", inferred=True, is_idle=None)


class Outcome(NamedTuple):
    """What was decided at one event."""

    # What is to be sent or named, now or later.
    to_do: list[Decision]
    delivery: Delivery
    cause: Cause
    # None if there is nothing to do, or it is not to be done yet.
    restore: Restore | None = None


def deliver(view: SessionView, restore: Restore, steer: bool = False) -> Restore | Send:
    """Pi ignores a stored entry. Without the guard, only a message can reach the model."""
    if view.settings.guard or not restore.first_line:
        return restore
    text = prompt_text.text_of(restore, view.texts)
    return Send(how="steer" if steer else "append", restore=restore, text=text)


def has_auto_compact(view: SessionView) -> bool:
    # Pi adds ":1" to the name of a command that is registered twice.
    commands = (name.partition(":")[0] for name in view.host.commands)
    return view.settings.integration != "off" and "auto-compact" in commands


def before_compaction(view: SessionView, event: Compaction) -> Results:
    if _is_to_be_postponed(view, event):
        return [CancelCompaction()]
    note = finished.note(view, event)
    return [NoteForSummary(text=note)] if note else []


def _is_to_be_postponed(view: SessionView, event: Compaction) -> bool:
    """Whether it follows a batch job's last answer, so that nothing would read its summary."""
    if not view.settings.postpone_final_compaction or view.host.has_ui:
        return False
    if event.reason == "manual" or event.will_retry:
        return False
    return view.call.phase == "ended" and not view.call.queued


def dropped_by_the_user(view: SessionView, event: Compaction) -> list[Dropped]:
    """With `manual off`, what the user's own /compact took is only named."""
    if view.settings.reinject_on_manual_compaction or cause_of(view, event).source != "manual":
        return []
    keys = [key for key, decision in view.decisions.items() if rules.is_wanted_back(decision)]
    return [Dropped(reason="/compact", keys=keys)] if keys else []


def after_compaction(view: SessionView, event: Compaction) -> Outcome:
    to_do = _to_do(view)
    delivery = _choose(view, event) if _is_any_due(view) else "skip"
    restore = _restore(view, to_do) if delivery in ("steer", "immediate") else None
    return Outcome(to_do, delivery, cause_of(view, event), restore)


def before_prompt(view: SessionView) -> Outcome:
    """The context ends with the prompt here, so a skill that the prompt loads is not due."""
    to_do = _to_do(view)
    delivery: Delivery = "defer" if _is_any_due(view) else "skip"
    return Outcome(to_do, delivery, UNANNOUNCED, _restore(view, to_do))


def before_request(view: SessionView, is_cache_lost: bool) -> Outcome:
    """What has been sent stays as it is, so in mid-run most things wait for the next prompt."""
    to_do = _to_do(view)
    costs_nothing = is_cache_lost or view.is_just_compacted or view.state.runs.has_unanswered_prompt
    goes_now = costs_nothing or _has_the_user_asked(view, to_do)
    delivery: Delivery = "guard" if goes_now else "defer"
    restore = _restore(view, to_do) if goes_now else None
    return Outcome(to_do, delivery if _is_any_due(view) else "skip", UNANNOUNCED, restore)


def anchors(view: SessionView, event: ContextEvent, was_cut: bool) -> dict[int, MessageId | None]:
    """Chooses the message for each restore that no request has carried yet."""
    index = None
    # Once the model has answered, the start of the request is in the provider's cache.
    is_start_cached = not view.is_just_compacted and not was_cut
    if view.state.runs.has_unanswered_prompt and (is_start_cached or _must_be_counted(view)):
        index = view.context.latest_prompt(event.start.first)
    if index is None:
        index = event.start.message
    message = None if index is None else view.context.messages[index].id
    return {sent.restore.number: message for sent in view.request.restores if not sent.is_anchored}


def postponed(view: SessionView) -> list[Restore]:
    """Empties the new restores that were made for a prompt, if a request comes without one."""
    if not view.would_go_uncounted or not _must_be_counted(view):
        return []
    return [with_only(sent.restore, []) for sent in view.request.restores if not sent.is_anchored]


def _must_be_counted(view: SessionView) -> bool:
    """Whether the new restores are too large to stand before the last answer, unseen by Pi."""
    new_bytes = view.request.unanchored_bytes
    if view.is_just_compacted or not new_bytes:
        return False
    return view.limits.risks_a_refusal(view.size.tokens, uncounted=view.limits.tokens_in(new_bytes))


def was_anything_cut(view: SessionView) -> bool:
    """Whether a pruner has just taken something that the model had, so the cache is lost anyway."""
    state = view.state
    for key, decision in view.decisions.items():
        if not rules.is_wanted_back(decision):
            continue
        if key in state.absent:
            continue  # The last request lacked it too.
        _, sent = view.request.mentioned.get(key, (None, None))
        copy_at = decision.item.state.copy.at
        if copy_at <= (sent.at if sent else state.compaction.at):
            continue  # It went with the compaction, or we have dealt with this loss already.
        if copy_at.step <= state.runs.last_answer_step:
            return True
    return False


def withdrawals(view: SessionView) -> list[Restore]:
    """After a command: replacements, so that even a shim without a sidecar sends nothing more."""
    replacements = []
    for sent in view.state.restores.values():
        parts = wanted_parts(sent, view.item_by_key)
        if len(parts) < len(sent.restore.parts):
            replacements.append(with_only(sent.restore, parts))
    return replacements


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
    """Pi's own compactions are ordinary, however close together, and so are those typed by hand."""
    if event.reason != "manual":
        return False
    if event.interrupted_run:
        return True
    if event.from_extension:
        return False  # Who wrote a summary says nothing about who asked for it.
    return cause_of(view, event).source == "auto"


def _to_do(view: SessionView) -> list[Decision]:
    return still_to_do(view, view.decisions.values()) if view.settings.enabled else []


def _is_any_due(view: SessionView) -> bool:
    """Whether there is more to do than to name what has been let go."""
    return view.settings.enabled and any(map(rules.is_wanted_back, view.decisions.values()))


def _restore(view: SessionView, to_do: list[Decision]) -> Restore | None:
    """Of some items, only an outgoing request shows what may be sent."""
    is_a_request = isinstance(view.call.event, ContextEvent)
    if view.settings.guard and not is_a_request:
        due = (decision for decision in view.decisions.values() if decision.is_due)
        if any(d.naming.awaits_a_request or d.is_unchecked for d in due):
            return None  # The guard then makes one restore for them all.
    ready = [decision for decision in to_do if not decision.naming.awaits_a_request]
    updates = _updates(view)
    return compose(view, ready, updates) if ready or updates else None


def _updates(view: SessionView) -> list[Part]:
    """They go with a prompt, where they cost no cache."""
    event = view.call.event
    has_a_prompt = event.type == "before_agent_start"
    if isinstance(event, ContextEvent):
        has_a_prompt = view.state.runs.has_unanswered_prompt
    return outdated.updates(view) if has_a_prompt and view.settings.enabled else []


def _has_the_user_asked(view: SessionView, to_do: list[Decision]) -> bool:
    """A command or a change of model in mid-run takes effect at once, and costs the cache."""
    state = view.state
    asked_at = max([state.switched_at, *(decision.item.state.pinned_at for decision in to_do)])
    last_restore_at = max((sent.at for sent in state.restores.values()), default=NEVER)
    return asked_at > last_restore_at and asked_at.step > state.runs.prompt_step


def _choose(view: SessionView, event: Compaction) -> Delivery:
    call, settings = view.call, view.settings
    # A manual compaction aborts the run first, whatever the phase seems to be.
    is_in_mid_run = event.reason != "manual" and call.phase in ("preparing", "running")
    if not is_in_mid_run and not event.will_retry:
        is_immediate = settings.integration == "immediate" and view.host.has_ui
        return "immediate" if is_immediate else "defer"
    # A message of ours that misses the next request would cause a request of its own.
    would_be_late = call.queued or call.phase == "preparing"
    return "defer" if would_be_late and not settings.guard else "steer"
