"""What the model has had of an item, by the request that first carries a load.

Nothing is ever cut out of a message, or pieced together (SPEC.md, "What may be sent").
"""

from itertools import pairwise
from typing import NamedTuple

from ...protocol import provider_of
from ...stored import Edit, Observation
from .. import paths
from ..file_text import FileText
from ..skill_format import split_blocks
from ..tracking import coverage, tool_loads
from ..tracking.calls import ToolCall, unescaped
from ..tracking.file_state import Copy
from ..tracking.item import Item
from ..tracking.registry import Registry
from ..tracking.texts import Texts
from .context import Context

NO_TEXT: dict[str, object] = {
    "text_digest": "",
    "edits": [],
    "continues": False,
    "digest_after_edits": "",
    "stands_for_digest": "",
}


class FilteredRequest(NamedTuple):
    """An outgoing request, as it stands after every filter."""

    context: Context
    texts: Texts
    registry: Registry
    # The messages before this index were made for another provider, or before a filter was loaded.
    first_fresh: int

    def fresh_index(self, copy: Copy) -> int | None:
        index = self.context.index_of(copy.message)
        return index if index is not None and index >= self.first_fresh else None

    def holds(self, text: FileText) -> bool:
        index = self.context.first_holder(text)
        return index is not None and index >= self.first_fresh


def first_fresh_message(context: Context, provider: str, filters_since: float) -> int:
    """A stored result shows the work of that day's filters, and may be unmasked for today's."""
    first = 0
    for index, answer in context.answers():
        if answer.usage and provider_of(answer.usage.model) != provider:
            first = index + 1
    for index, message in enumerate(context.messages):
        # A message that an extension adds to each request may have no time at all.
        if 0 < message.id.time < filters_since:
            first = max(first, index + 1)
    # The results of an answer's calls belong with that answer.
    while 0 < first < len(context.messages) and context.messages[first].id.role == "toolResult":
        first += 1
    return first


def after_load(had: Observation, item: Item, copy: Copy, request: FilteredRequest) -> Observation:
    """Returns what the model has had once this load has reached it."""
    index = request.fresh_index(copy)
    call = None if index is None else request.context.call_of(index)
    if copy.form == "edited":
        return _after_edit(had, item, call, request.texts)
    if copy.form == "written":
        written = tool_loads.written_by(call, item.kind, item.file) if call else None
        return _with_text(had, item, written, request.texts)
    file = item.file if isinstance(item.file, FileText) else None
    if index is None:
        # An older Pi stores an extension's message under another time, so only its text finds it.
        is_there = file is not None and request.holds(file)
        return _with_text(had, item, file, request.texts) if is_there else had

    shown = request.context.messages[index].text_and_written
    if file and not copy.filled and _shows_every_line(file, shown):
        return _with_text(had, item, file, request.texts)
    if verbatim := _verbatim(item, copy, shown, call, request):
        with_text = _with_text(had, item, verbatim, request.texts)
        return with_text.model_copy(update={"stands_for_digest": copy.file})
    if file and coverage.has_every_line(file, _pages(item, index, request)):
        return _with_text(had, item, file, request.texts)
    return had  # A part, a diff or a stub takes nothing from what the model had before.


def _shows_every_line(file: FileText, shown: str) -> bool:
    return coverage.has_every_line(file, shown) or file.is_in(unescaped(shown))


def _verbatim(
    item: Item, copy: Copy, shown: str, call: ToolCall | None, request: FilteredRequest
) -> FileText | None:
    """The skill block or the whole `read` that this message is, if it is one."""
    # If the file has changed since, the text can only serve as the start of the model's edits.
    unchanged = item.file if isinstance(item.file, FileText) else None
    if unchanged and unchanged.digest != copy.file:
        unchanged = None
    if call:
        if not call.is_uncut_read:
            return None
        if request.registry.quoted_in(shown):
            return None  # An extension has added a skill to it, which would then come back twice.
        is_whole = not unchanged or tool_loads.is_the_whole_file(call, unchanged, item.kind)
        return FileText(shown, "file") if is_whole else None

    original = request.texts.get(copy.filled) or unchanged
    if item.kind != "skill" or not original:
        return None
    blocks = split_blocks(shown)[0]
    # A filter may have masked the name too. A block that is alone is this skill's all the same.
    for block in blocks:
        if len(blocks) == 1 or block.name == item.name:
            text = FileText(block.body, "file")
            return text if coverage.is_a_whole_copy(original, text) else None
    return None


def _pages(item: Item, last: int, request: FilteredRequest) -> str:
    """The results of the calls that name the file, back to the model's last change to it."""
    changes = [copy for copy in item.state.unobserved if copy.form in ("written", "edited")]
    name, context = paths.last_part(item.location), request.context
    pages = []
    for index in range(last, request.first_fresh - 1, -1):
        call = context.call_of(index)
        if not call or name not in call.argument_text:
            continue
        is_a_change = context.messages[index].id in [copy.message for copy in changes]
        if is_a_change or call.is_write_or_edit:
            break
        pages.append(call.shown)
    return "\n".join(pages)


def _with_text(had: Observation, item: Item, text: FileText | None, texts: Texts) -> Observation:
    if text is None:
        return had.model_copy(update=NO_TEXT)
    body = text if text is item.file else FileText(text.body, item.kind)
    return had.model_copy(
        update=NO_TEXT | {"text_digest": texts.keep(text), "digest_after_edits": body.digest}
    )


def _after_edit(had: Observation, item: Item, call: ToolCall | None, texts: Texts) -> Observation:
    """Applies the call as the request spells it. If that fails, the model's text is unknown."""
    start = texts.get(had.text_digest)
    edits = call.edits if call and call.tool == "edit" else []
    if not start or not edits:
        return had.model_copy(update=NO_TEXT)
    if item.kind == "skill" and isinstance(item.file, FileText):
        # We hold only a skill's body, and only that is sent.
        frontmatter = item.file.frontmatter
        edits = [edit for edit in edits if edit.old in start.body or edit.new not in frontmatter]

    # The text has lost its outer line ends, and an edit may include them.
    text: str | None = f"\n\n{start.body}\n\n"
    for each_call in [*had.edits, edits]:
        text = _applied(each_call, text) if text is not None else None
    if text is None:
        return had.model_copy(update=NO_TEXT)
    result = FileText(text.strip("\n"), item.kind).digest
    changes = {"edits": [*had.edits, edits], "digest_after_edits": result, "stands_for_digest": ""}
    return had.model_copy(update=changes)


def _applied(edits: list[Edit], text: str) -> str | None:
    """As Pi's `edit` does it: each old text must be in the original once, and none may overlap."""
    if any(not edit.old or text.count(edit.old) != 1 for edit in edits):
        return None
    spans = sorted((text.index(old), text.index(old) + len(old), new) for old, new in edits)
    if any(earlier[1] > later[0] for earlier, later in pairwise(spans)):
        return None
    for start, end, new in reversed(spans):
        text = text[:start] + new + text[end:]
    return text
