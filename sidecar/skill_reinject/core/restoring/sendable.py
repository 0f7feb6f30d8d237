"""Which text of an item may be sent (SPEC.md, "Beside a filter").

We read files from disk, and add them after every other extension has had its say. So where one of
those can filter what the model reads, we send no text that the model has not had.
"""

from ...stored import Edit
from ..skill_format import SkillFile
from ..tracking.item import Item
from ..tracking.texts import Texts


def text_to_send(item: Item, texts: Texts, can_filter: bool) -> SkillFile | None:
    file, version, had = item.file, item.shown.version, item.shown.had
    if not isinstance(file, SkillFile):
        return None
    if not can_filter:
        filled = version.shown if version.form == "filled" and not item.changed else None
        return (filled and texts.get(filled.digest)) or file
    if not had:
        return None
    if had.text == file.fingerprint.digest:
        return file
    text = texts.get(had.text)
    if had.file == file.fingerprint.digest:
        return text
    return file if text and version.edits and _edited(text, version.edits) == file.body else None


def _edited(text: SkillFile, edits: tuple[Edit, ...]) -> str:
    """An edit that does not apply, as in the frontmatter, is skipped. The file then decides."""
    # The body has been trimmed, and an edit may include the line ends around it.
    edited = f"\n\n{text.body}\n\n"
    for old, new in edits:
        edited = edited.replace(old, new, 1)
    return SkillFile(edited, plain=True).body
