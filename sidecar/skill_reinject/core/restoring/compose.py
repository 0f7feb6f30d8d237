"""Make the restore that carries out some decisions."""

from collections.abc import Iterable, Sequence

from ...stored import Part, Restore
from ..file_text import FileText
from ..text import byte_length, printable
from ..tracking.item import Item, how_many
from . import prompt_text, spending
from .decision import Decision
from .rules import RULES, takes_room
from .spending import LEAD_IN_BYTES, LINE_BYTES
from .view import SessionView

# Finished skills pile up in a long session, and each line costs tokens in every request.
MAX_FINISHED_LINES = 20


def still_to_do(view: SessionView, decisions: Iterable[Decision]) -> list[Decision]:
    """Returns the items whose text is to be sent, or whose path the model has yet to get."""
    to_do, finished = [], 0
    for decision in decisions:
        if decision.action == "path" and decision.item.finished:
            finished += 1
            if finished > MAX_FINISHED_LINES:
                continue
        is_named_already = decision.action == "path" and _is_named(view, decision)
        if decision.action in ("send", "path") and not is_named_already:
            to_do.append(decision)
    return to_do


def _is_named(view: SessionView, decision: Decision) -> bool:
    """Whether a restore in the request gives the item's path, so that no new line is needed."""
    item = decision.item
    if item.key not in view.request.mentioned:
        return False
    part, sent = view.request.mentioned[item.key]
    if part.reason != decision.rule.reason:
        return False
    if sent.at > item.state.copy.at:
        return True
    if decision.is_asked:
        return False
    # The model has read it since, and still lacks it. Only a changed file is worth another read.
    return not item.changed


def in_reading_order(view: SessionView, decisions: Iterable[Decision]) -> list[Decision]:
    """Returns those to send: skills and pins, then references, and then documents.

    Each group is in the order of first loading. That order never changes, so the server's cache
    still holds the texts after the next compaction.
    """
    places = {key: place for place, key in enumerate(view.state.files)}
    sent = [decision for decision in decisions if decision.action == "send"]
    return sorted(sent, key=lambda decision: (_group(decision.item), places[decision.item.key]))


def _group(item: Item) -> int:
    if item.is_chosen:
        return 0
    return 1 if item.role == "reference" else 2


def compose(
    view: SessionView,
    decisions: list[Decision],
    updates: Sequence[Part] = (),
    users_request: str = "",
) -> Restore:
    """Returns the restore that sends or names these items. `updates` come from outdated.py."""
    room, limits = view.room, view.room.limits
    to_send = in_reading_order(view, decisions)
    to_name = [decision for decision in decisions if decision.action == "path"]
    to_name.sort(key=lambda d: (takes_room(d), RULES.index(d.rule)), reverse=True)
    blocks = [_block(view, decision) for decision in to_send]

    # With hundreds of items, even their names could overfill a request.
    items = [*(d.item for d in decisions), *(view.item_by_key[part.key] for part in updates)]
    wanted = limits.tokens_in(spending.wording_bytes(items))
    budget = limits.budget(room.shares, wanted, room.restored_tokens)
    wording_bytes = budget.wording * limits.bytes_per_token
    note_bytes = wording_bytes - LEAD_IN_BYTES - sum(byte_length(part.note) for part in blocks)
    named, is_cut = _with_notes_within([*map(_name, to_name), *updates], note_bytes)
    has_room_for_a_name = wording_bytes >= LEAD_IN_BYTES + LINE_BYTES
    has_a_note = has_room_for_a_name and any(part.note for part in named)

    text_tokens = limits.tokens_in(sum(decision.size for decision in to_send))
    return Restore(
        number=max(view.state.restores, default=-1) + 1,
        first_line=prompt_text.FIRST_LINE if blocks or users_request or has_a_note else "",
        parts=[*named, *blocks],
        last_note=prompt_text.NO_ROOM_FOR_NAMES if is_cut else "",
        lead_in=prompt_text.lead_in(blocks),
        users_request=users_request,
        project=view.host.project_id,
        least_window=limits.least_window_for(budget.request + budget.wording + text_tokens),
        audience=view.disclosure.audience_of_a_new_restore,
        after_refusal=limits.refusal is not None,
        outlasts_off=not (view.settings.enabled and view.settings.guard),
        title=_title(to_send),
        is_announced=view.is_just_compacted or all(d.is_asked or not d.is_missed for d in to_send),
    )


def _title(to_send: list[Decision]) -> str:
    if not to_send:
        return ""
    verb = "restored" if any(decision.is_missed for decision in to_send) else "added"
    return f"{how_many(decision.item.role for decision in to_send)} {verb}"


def _block(view: SessionView, decision: Decision) -> Part:
    item, text = decision.item, decision.text
    assert text, "a decision to send has a text"
    assert isinstance(item.file, FileText), "only a readable file has a text to send"
    opening, closing = prompt_text.tags(decision)
    return Part(
        key=item.key,
        name=decision.naming.name,
        role=item.role,
        reason=decision.rule.reason,
        note=prompt_text.note_before(decision),
        digest=view.texts.keep(text),
        opening=opening,
        closing=closing,
        file_digest=item.file.digest,
        had_by=view.disclosure.had_by(item),
        heading=prompt_text.heading(decision),
        was_lost=decision.is_missed or (item.is_new_here and item.was_carried),
        is_a_second_copy=decision.is_present,
    )


def _name(decision: Decision) -> Part:
    """Returns the part that gives the model an item's path, and why its text is left out.

    If a filter may hide that path, the part has no note. It then only records that the user has
    been told.
    """
    rule, naming = decision.rule, decision.naming
    note = printable(rule.to_model(decision)) if rule.to_model and naming.path else ""
    item = decision.item
    return Part(key=item.key, name=naming.name, role=item.role, reason=rule.reason, note=note)


def _with_notes_within(parts: list[Part], most_bytes: float) -> tuple[list[Part], bool]:
    """Drops the notes that exceed the size, but never the first. Also says whether it did."""
    kept: list[Part] = []
    is_cut = False
    for part in parts:
        most_bytes -= byte_length(part.note)
        if kept and most_bytes < 0:
            part, is_cut = part.model_copy(update={"note": ""}), True
        kept.append(part)
    return kept, is_cut
