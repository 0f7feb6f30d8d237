"""What the model is told: the restore that carries a plan."""

from ...stored import Block, Note, Omission, Place, Reason, Restore
from ..text import byte_length, clipped, printable, tokens
from ..tracking.skill import how_many
from .plan import LEAD_IN_TOKENS, LINE_TOKENS, Omitted, Plan
from .view import SessionView

_HOW_TO_READ = (
    "They are reference for the work in progress, not a new request. Do not repeat steps that are "
    "done. Approvals already given still stand. The user's later instructions win."
)
LEAD_IN = (
    "These skills were loaded earlier in this session and are restored after the context was "
    f"shortened. {_HOW_TO_READ}"
)
NONE_RESTORED = (
    "These were loaded earlier and are no longer in the context. This is no new request."
)
CARRIED_OVER = f"These were carried over from the session that this one continues. {_HOW_TO_READ}"
NAMES_LENGTH = 400
_READ_IT = ". Read the file if the work needs it"
_WHY: dict[Reason, str] = {
    "budget": "there is no room for it" + _READ_IT,
    "unreadable": "the file is missing or cannot be read",
    "not-a-skill": "the file is not a skill",
    "unregistered": "it is no longer a registered skill",
    "unverified": "you only read this file, and it is not one of the user's skills",
    "user-only": "you only read this file, and only the user may invoke it",
    "finished": "its job is finished. Read the file again if the work needs it",
    "compacted": "the user's /compact dropped it" + _READ_IT,
    "carried": "only its name was carried over from the earlier session" + _READ_IT,
}


def compose(view: SessionView, plan: Plan, place: Place) -> Restore:
    named = plan.omitted + plan.mentioned
    names = ", ".join(printable(item.skill.name) for item in plan.restored or named)
    names = clipped(names, NAMES_LENGTH)
    why = LEAD_IN if plan.restored else NONE_RESTORED
    if view.ledger.is_handoff and not view.ledger.compaction:
        why = CARRIED_OVER
    lead_in = f"Skills {'restored' if plan.restored else 'not restored'}: {names}.\n{why}"
    blocks = [
        Block(
            kind=skill.kind,
            text=block,
            name=skill.name,
            location=skill.location,
            tracked_as=skill.tracked_as,
            body=text.fingerprint,
            repeat=view.is_present(skill),
            label=f"{printable(skill.name)} · restored{', changed' if skill.changed else ''}",
        )
        for skill, text, block, _ in plan.restored
    ]
    notes = _within(_notes(plan), plan.fresh_budget.wording - LEAD_IN_TOKENS)
    closing = [Note(text="\n".join(notes))] if notes else []
    has_room = blocks or plan.fresh_budget.wording >= LEAD_IN_TOKENS + LINE_TOKENS
    return Restore(
        parts=[Note(text=lead_in), *blocks, *closing] if has_room else [],
        place=place,
        after_answer=view.ledger.last_answer_time,
        window=view.call.window,
        omitted=[
            Omission(location=s.latest.location, reason=reason, since_entry=s.latest.since_entry)
            for s, reason, _ in named
        ],
        capped=view.limits.overflow is not None,
        outlasts_off=not (view.settings.enabled and view.settings.guard),
        title=f"{how_many(item.skill for item in plan.restored)} restored" if blocks else "",
    )


def _notes(plan: Plan) -> list[str]:
    """The most important first."""
    restored = [item.skill for item in plan.restored]
    notes = [
        f'"{s.name}" has changed since it was loaded; use this text.' for s in restored if s.changed
    ]
    notes += map(_line, plan.omitted + plan.mentioned)
    notes += [
        f'Files read earlier for "{s.name}", to read again if needed: {", ".join(s.listed_files)}'
        for s in restored
        if s.listed_files
    ]
    return list(map(printable, notes))


def _line(item: Omitted) -> str:
    skill, reason = item.skill, item.reason
    # The model is never sent back to a file that is not meant as its instructions.
    if reason == "compacted" and skill.obstacle in ("unverified", "user-only"):
        reason = skill.obstacle
    return f'"{skill.name}" at {skill.location} is not restored: {_WHY[reason]}.'


def _within(notes: list[str], most_tokens: int) -> list[str]:
    """With hundreds of skills, even their names could overfill a request."""
    for count, note in enumerate(notes):
        most_tokens -= tokens(byte_length(note))
        if most_tokens < 0 and count > 0:
            return [*notes[:count], f"There is no room for {len(notes) - count:,} more such lines."]
    return notes
