"""What an event teaches that the session must keep, and that its own decisions already heed."""

from ...protocol import Compaction
from ...stored import Ceiling, Choice, Pause, Seen, Stored
from . import finished
from .delivery import cause_of
from .view import SessionView


def learn(view: SessionView) -> list[Stored]:
    event = view.call.event
    lessons: list[Stored | None] = [_overflow(view), _new_trust(view), _seen(view)]
    if isinstance(event, Compaction) and event.type == "session_compact":
        lessons += [finished.verdict(view, event), _loop(view, event)]
    elif event.type in ("context", "before_agent_start"):
        lessons += [_loop(view, None), _pause(view)]
    return [lesson for lesson in lessons if lesson]


def _overflow(view: SessionView) -> Ceiling | None:
    call = view.call
    if call.model not in view.sizes.refused_by or view.limits.overflow:
        return None
    size = max(view.sizes.next_request, view.request.tokens, 1)
    if size >= call.window:
        return None
    return Ceiling(model=call.model, cause="overflow", tokens=size, accepted=view.limits.accepted)


def _loop(view: SessionView, event: Compaction | None) -> Ceiling | None:
    last, known = view.ledger.compaction, view.limits.loop
    if not last or not last.repeats or view.ledger.report:
        return None
    if event and event.reason != "manual":
        return None  # Pi's own compactions are ordinary, however close together.
    if event and cause_of(view, event).source == "manual" and not last.in_mid_run:
        return None  # So is a user who types /compact twice.
    if not last.tokens_before or max(last.tokens_before, last.repeats) >= view.limits.threshold:
        return None
    if known and known.tokens <= last.tokens_before:
        return None
    return Ceiling(model=view.call.model, cause="loop", tokens=last.tokens_before)


def _new_trust(view: SessionView) -> Choice | None:
    registered = [record for skill in view.skills if skill.registered for record in skill.records]
    locations = [record.location for record in registered if not record.verified]
    return Choice(action="trust", locations=locations) if locations else None


def _seen(view: SessionView) -> Seen | None:
    if view.call.event.type == "before_agent_start":
        return None  # The context ends with a prompt that Pi has not stored yet.
    bodies = {
        skill.latest.location: view.present_body(skill)
        for skill in view.skills
        if not skill.latest.was_present and view.is_present(skill)
    }
    return Seen(bodies=bodies) if bodies else None


def _pause(view: SessionView) -> Pause | None:
    paused = not view.settings.enabled
    if paused == view.ledger.paused:
        return None
    matters = any(record.restores for record in view.ledger.skills.values())
    return Pause(paused=paused) if matters else None
