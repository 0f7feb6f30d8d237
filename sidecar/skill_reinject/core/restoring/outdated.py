"""Tell the model, once, that a file has changed since we restored its text."""

from ...stored import Part
from ..file_text import FileText
from ..tracking.item import Item
from . import prompt_text
from .sources import AsObserved
from .view import SessionView


def updates(view: SessionView) -> list[Part]:
    """Returns a note for each restored text whose file has since been changed or deleted.

    The text itself stays as it is, since a change to it would cost the prompt cache.
    """
    parts = []
    for key, (block, _) in view.request.restored.items():
        item = view.item_by_key[key]
        latest, _ = view.request.mentioned[key]
        if latest.is_an_update:
            continue
        if item.is_missing or _has_someone_else_changed(item, block, view):
            note = prompt_text.update(block.name, is_deleted=item.is_missing)
            parts.append(
                Part(
                    key=key,
                    name=block.name,
                    role=block.role,
                    reason="outdated",
                    note=note,
                    is_an_update=True,
                )
            )
    return parts


def _has_someone_else_changed(item: Item, block: Part, view: SessionView) -> bool:
    if not isinstance(item.file, FileText) or item.file.digest == block.file_digest:
        return False
    known = item.state.known_digest
    if known and known != item.file.digest:
        return True
    # The model changed the file last. Where we follow its edits, they must explain all of it.
    source = view.source_of(item)
    seen = source.observation(item) if isinstance(source, AsObserved) else None
    if not seen or not seen.edits or source.is_unchecked(item):
        return False
    was_sent_unmasked = block.digest == block.file_digest
    return was_sent_unmasked and seen.digest_after_edits != item.file.digest
