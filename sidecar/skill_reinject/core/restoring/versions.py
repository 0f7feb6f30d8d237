"""A text that the model has received, with its own changes to the file applied to it."""

from itertools import pairwise, takewhile
from typing import NamedTuple

from ...stored import Edit, Observation
from ..file_text import FileText
from ..tracking.calls import ToolCall
from ..tracking.item import Item
from ..tracking.texts import Texts


class Version(NamedTuple):
    base: FileText
    # One list for each call.
    edits: list[list[Edit]]
    # What they come to.
    body: str

    @staticmethod
    def of(base: FileText) -> "Version":
        return Version(base, [], base.body)

    @staticmethod
    def observed(seen: Observation, texts: Texts) -> "Version | None":
        base = texts.get(seen.text_digest)
        version = Version.of(base) if base else None
        for edits in seen.edits:
            version = version.after(edits) if version else None
        return version

    def digest(self, item: Item) -> str:
        """Returns this text's digest. A skill's frontmatter does not count."""
        if isinstance(item.file, FileText) and self.body == item.file.body:
            return item.file.digest
        return FileText(self.body, item.kind).digest

    def after(self, edits: list[Edit]) -> "Version | None":
        """Returns the version after one call's edits, or None if they do not apply exactly."""
        body = _applied(edits, self.body)
        return None if body is None else Version(self.base, [*self.edits, edits], body)

    def after_call(self, call: ToolCall, item: Item) -> "Version | None":
        """Applies the call as the request spells it. None if its effect is not known exactly."""
        file = item.file if isinstance(item.file, FileText) else None
        if call.tool != "edit":
            added = self._added_by(call.written, file) if file and call.tool != "write" else ""
            return self.after([Edit("", added)]) if added else None
        edits = call.edits
        if not edits or not all(edit.old for edit in edits):
            return None
        if item.kind == "skill" and file:
            # We hold only a skill's body, and only that is sent.
            edits = [e for e in edits if e.old in self.base.body or e.new not in file.frontmatter]
        return self.after(edits)

    def _added_by(self, command: str, file: FileText) -> str:
        """Returns the lines that follow this text in the file, as far as the command has them."""
        if not file.body.startswith(self.body):
            return ""
        following = file.body.removeprefix(self.body).split("\n")
        spelled = takewhile(lambda line: line.strip() in command, following)
        return "\n".join(spelled).rstrip("\n")


def _applied(edits: list[Edit], body: str) -> str | None:
    """Applies the edits as Pi's `edit` does, or returns None if they do not apply exactly.

    Each old text must be in the original once, and no two may overlap.
    """
    if len(edits) == 1 and not edits[0].old:
        return body + edits[0].new
    # The body has lost its outer line ends, and an edit may include them.
    text = f"\n\n{body}\n\n"
    if any(not edit.old or text.count(edit.old) != 1 for edit in edits):
        return None
    spans = sorted((text.index(old), text.index(old) + len(old), new) for old, new in edits)
    if any(earlier[1] > later[0] for earlier, later in pairwise(spans)):
        return None
    for start, end, new in reversed(spans):
        text = text[:start] + new + text[end:]
    return text.strip("\n")
