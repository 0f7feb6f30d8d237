"""Make the restore that carries out some decisions."""

from collections.abc import Iterable

from ...stored import Part, Restore
from ..text import byte_length
from ..tracking.item import how_many
from . import prompt_text
from .rules import Decision
from .view import LEAD_IN_BYTES, LINE_BYTES, SessionView

MAX_FINISHED_LINES = 20


def still_to_do(view: SessionView, decisions: Iterable[Decision]) -> list[Decision]:
    """Those that are to be sent, or to be named and have not been yet."""
    to_name = [decision for decision in decisions if decision.action in ("send", "name")]
    finished = [decision for decision in to_name if decision.reason == "finished"]
    unnamed = {decision.item.key for decision in finished[MAX_FINISHED_LINES:]}
    return [d for d in to_name if d.item.key not in unnamed and not is_named(view, d)]


def is_named(view: SessionView, decision: Decision) -> bool:
    part, sent = view.request.mentioned.get(decision.item.key) or (None, None)
    if not (part and sent) or decision.action != "name":
        return False
    return part.reason == decision.reason and sent.at > decision.item.shown.version.at


def in_reading_order(decisions: list[Decision]) -> list[Decision]:
    """The texts to send, in the order of their loading. References follow the skills."""
    sent = [decision for decision in reversed(decisions) if decision.action == "send"]
    return sorted(sent, key=lambda decision: decision.item.role == "reference")


def compose(view: SessionView, decisions: list[Decision]) -> Restore:
    blocks = [_block(view, decision) for decision in in_reading_order(decisions)]
    named = [_name(decision) for decision in decisions if decision.action == "name"]
    # With hundreds of items, even their names could overfill a request.
    named.sort(key=lambda part: part.reason == "finished")
    budget = view.budget([decision.item for decision in decisions], is_own=True)
    wording = budget.wording * view.room.bytes_per_token
    parts, is_cut = _with_notes_within([*blocks, *named], wording - LEAD_IN_BYTES)
    has_room = blocks or wording >= LEAD_IN_BYTES + LINE_BYTES
    size = sum(decision.size for decision in decisions if decision.action == "send")
    is_a_loss = any(part.reason == "lost" for part in blocks)
    title = f"{how_many(part.role for part in blocks)} {'restored' if is_a_loss else 'added'}"
    return Restore(
        number=max(view.state.sent, default=-1) + 1,
        lead_in=prompt_text.lead_in(parts) if has_room else "",
        parts=parts,
        last_note=prompt_text.NO_ROOM_FOR_NAMES if is_cut else "",
        window=view.call.window,
        request=int(budget.request + budget.wording + view.room.tokens_in(size)),
        after_refusal=view.limits.refusal is not None,
        beside_filter=view.call.can_filter,
        outlasts_off=not (view.settings.enabled and view.settings.guard),
        title=title if blocks else "",
    )


def _block(view: SessionView, decision: Decision) -> Part:
    item, text = decision.item, decision.text
    assert text, "a decision to send has a text"
    opening, closing = prompt_text.tags(item)
    return Part(
        key=item.key,
        name=item.name,
        role=item.role,
        reason=decision.reason,
        digest=view.texts.keep(text),
        opening=opening,
        closing=closing,
        note=prompt_text.beside(item, text),
    )


def _name(decision: Decision) -> Part:
    item, reason = decision.item, decision.reason
    note = prompt_text.instead_of(item, reason)
    return Part(key=item.key, name=item.name, role=item.role, reason=reason, note=note)


def _with_notes_within(parts: list[Part], most_bytes: float) -> tuple[list[Part], bool]:
    """The first note always stays. Also says whether any had to go."""
    kept, has_a_note, is_cut = [], False, False
    for part in parts:
        most_bytes -= byte_length(part.note)
        if part.note and has_a_note and most_bytes < 0:
            part, is_cut = part.model_copy(update={"note": ""}), True
        has_a_note = has_a_note or bool(part.note)
        kept.append(part)
    return kept, is_cut
