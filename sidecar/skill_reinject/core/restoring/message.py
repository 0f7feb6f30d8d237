"""What the model is told: the one message that carries a plan."""

from ...stored import Block, Omission, Reason, Restore, RestoreMessage
from ..text import printable
from .plan import Plan
from .view import SessionView

LEAD_IN = (
    "These skills were loaded earlier in this session and are restored after the context was "
    "shortened. They are reference for the work in progress, not a new request. Do not repeat "
    "steps that are already done. The user's later instructions win over them."
)
NONE_RESTORED = (
    "These were loaded earlier and are no longer in the context. This is no new request."
)
_WHY: dict[Reason, str] = {
    "budget": "there is no room for it. Read the file if the work needs it",
    "unreadable": "the file is missing or cannot be read",
    "not-a-skill": "the file is not a skill",
    "unregistered": "it is no longer a registered skill",
    "unverified": "you only read this file, and it is not one of the user's skills",
}


def compose(view: SessionView, plan: Plan) -> RestoreMessage:
    restored = [item.skill for item in plan.restored]
    names = ", ".join(printable(s.name) for s in restored or [item.skill for item in plan.omitted])
    lead_in = (
        f"Skills restored: {names}.\n{LEAD_IN}"
        if restored
        else f"Skills not restored: {names}.\n{NONE_RESTORED}"
    )
    notes = [
        f'"{s.name}" has changed since it was loaded; use this text.' for s in restored if s.changed
    ]
    notes += [
        f'Files read earlier for "{s.name}", to read again if needed: {", ".join(s.references)}'
        for s in restored
        if s.references
    ]
    notes += [
        f'"{s.name}" at {s.location} is not restored: {_WHY[why]}.' for s, why in plan.omitted
    ]
    blocks = [
        Block(
            name=skill.name,
            location=skill.location,
            tracked_as=skill.tracked_as,
            body=file.fingerprint,
            repeat=view.is_present(skill),
            label=f"{printable(skill.name)} · restored{', changed' if skill.changed else ''}",
        )
        for skill, file, _, _ in plan.restored
    ]
    omitted = [
        Omission(
            location=skill.latest.location, reason=reason, since_entry=skill.latest.since_entry
        )
        for skill, reason in plan.omitted
    ]
    closing = ["\n".join(map(printable, notes))] if notes else []
    return RestoreMessage(
        parts=[lead_in, *(item.block for item in plan.restored), *closing],
        details=Restore(window=view.call.window, blocks=blocks, omitted=omitted),
    )
