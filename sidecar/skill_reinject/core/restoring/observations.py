"""Entries to store and apply before deciding: what this event shows about the session."""

from ...protocol import Compaction
from ...stored import Choice, Pause, Seen, Stored, Undelivered
from . import ceilings, finished
from .view import SessionView


def observe(view: SessionView) -> list[Stored]:
    event = view.call.event
    found: list[Stored | None] = [ceilings.overflow(view), _new_trust(view), _seen(view)]
    found += ceilings.disproved(view)
    if isinstance(event, Compaction) and event.type == "session_compact":
        found += [finished.verdict(view, event), ceilings.loop(view, event)]
    elif event.type in ("context", "before_agent_start"):
        found += [ceilings.loop(view, None), _pause(view)]
    elif event.type == "payload_checked":
        found.append(_undelivered(view))
    return [entry for entry in found if entry]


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


def _undelivered(view: SessionView) -> Undelivered | None:
    paths = {path for s in view.skills if view.is_undelivered(s) for path in s.tracked_as}
    return Undelivered(locations=sorted(paths)) if paths != view.ledger.undelivered else None


def _pause(view: SessionView) -> Pause | None:
    paused = not view.settings.enabled
    if paused == view.ledger.paused:
        return None
    matters = any(record.restores for record in view.ledger.skills.values())
    return Pause(paused=paused) if matters else None
