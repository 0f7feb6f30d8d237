"""Work out what a provider has received of an item, from what an outgoing request holds.

A reference, a document, or anything beside a filter may be restored only as the provider has
already received it (SPEC.md, "What may be sent"). This module keeps that account. Its result is an
`Observation`: a whole text that a request held, and the edits that the model has made to it since.
When a restore is made, `todays_text` holds that against the file. If the two agree, the file has
nothing that the provider has not seen, and may be sent.

For example, the model reads plan.md and then ticks a box with `edit`. The observation is the text
that it read, and one edit. These add up to today's file, so the plan comes back. If the user has
added a line by hand, they no longer do, and the model gets only the path.

`after_request` rebuilds the text in up to three ways, and stops at the first that gives today's
file:

1. Load by load, in `_after_load`. This is the usual way. It runs for each new read, write or edit,
   in the first request that carries it. Only this way accepts a text that a filter has masked.
2. From pages, in `_in_pages`. No single result shows the whole file, but several do together. The
   model's later edits are undone first, to get the text that those pages must cover.
3. By replaying every call in the request that names the file, in `_todays_version`. This finds a
   file that was read before it was tracked, or while another provider was in use.

Nothing is ever cut out of a message, or pieced together. A text counts only if it is today's file,
or is the one block or result that a filter made of that file.
"""

from typing import NamedTuple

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
from .versions import Version

NO_TEXT: dict[str, object] = {
    "text_digest": "",
    "edits": [],
    "continues": False,
    "digest_after_edits": "",
    "stands_for_digest": "",
}


class FilteredRequest(NamedTuple):
    """An outgoing request, as it stands after every other extension."""

    context: Context
    texts: Texts
    registry: Registry
    # The messages before this index were made before one of today's filters was loaded.
    first_fresh: int

    def fresh_index(self, copy: Copy) -> int | None:
        index = self.context.index_of(copy.message)
        return index if index is not None and index >= self.first_fresh else None

    def calls_that_name(self, item: Item) -> dict[int, ToolCall]:
        """Returns the calls that mention the item's file name, by the index of their result.

        A `write` or an `edit` that failed is left out.
        """
        name, calls = paths.last_part(item.location), {}
        for index in range(self.first_fresh, len(self.context.messages)):
            call = self.context.call_of(index)
            if not call or (call.failed and call.is_write_or_edit):
                continue
            if name in call.argument_text:
                calls[index] = call
        return calls


def first_fresh_message(context: Context, filters_since: float) -> int:
    """Returns the index of the first message that has passed through all of today's filters.

    An older result shows the work of that day's filters, and may hold what a newer one would hide.
    """
    first = 0
    for index, message in enumerate(context.messages):
        # A message that an extension adds to each request may have no time at all.
        if 0 < message.id.time < filters_since:
            first = index + 1
    # The results of an answer's calls belong with that answer.
    while 0 < first < len(context.messages) and context.messages[first].id.role == "toolResult":
        first += 1
    return first


def todays_text(seen: Observation, item: Item, texts: Texts) -> FileText | None:
    """Returns the text that may be sent, if the provider has received the file as it is now."""
    if not isinstance(item.file, FileText):
        return None
    if seen.digest_after_edits == item.file.digest:
        return item.file
    if seen.stands_for_digest == item.file.digest:
        return texts.get(seen.text_digest)
    return None


def after_request(
    seen: Observation, item: Item, loads: list[Copy], request: FilteredRequest
) -> Observation:
    """Returns what the provider has received once this request, with these loads, reaches it."""
    after = seen
    for copy in loads:
        after = _after_load(after, item, copy, request)
    if todays_text(after, item, request.texts):
        return after
    changes = [copy for copy in loads if copy.form in ("written", "edited")]
    if any(request.fresh_index(copy) is None for copy in changes):
        return after  # Whatever the request holds may be older than that change.
    # It may have been read in pages, before it was tracked, or while another provider was in use.
    version = _todays_version(Version.observed(seen, request.texts), item, request)
    return _with(after, item, version, request.texts) if version else after


def _after_load(seen: Observation, item: Item, copy: Copy, request: FilteredRequest) -> Observation:
    index, texts = request.fresh_index(copy), request.texts
    call = None if index is None else request.context.call_of(index)
    if copy.form == "edited":
        before = Version.observed(seen, texts)
        return _with(seen, item, before.after_call(call, item) if before and call else None, texts)
    if copy.form == "written":
        written = tool_loads.written_by(call, item.kind, item.file) if call else None
        return _with(seen, item, Version.of(written) if written else None, texts)
    if index is None:
        return seen

    file = item.file if isinstance(item.file, FileText) else None
    shown = request.context.messages[index].text_and_written
    if file and not copy.filled_digest and _shows_every_line(file, shown):
        return _with(seen, item, Version.of(file), texts)
    unchanged = file if file and file.digest == copy.file_digest else None
    verbatim = _verbatim(item, copy, unchanged, shown, call, request)
    if not verbatim:
        return seen  # A part, a diff or a stub takes nothing from what the model has received.
    seen = _with(seen, item, Version.of(verbatim), texts)
    # If the file has changed since, the text can only serve as the start of the model's edits.
    is_checked = unchanged is not None or bool(copy.filled_digest)
    return seen.model_copy(update={"stands_for_digest": copy.file_digest}) if is_checked else seen


def _shows_every_line(file: FileText, shown: str) -> bool:
    return coverage.has_every_line(file, shown) or file.is_in(unescaped(shown))


def _verbatim(
    item: Item,
    copy: Copy,
    unchanged: FileText | None,
    shown: str,
    call: ToolCall | None,
    request: FilteredRequest,
) -> FileText | None:
    """Returns the skill block or the whole `read` that this message is, if it is one."""
    if call:
        if not call.is_uncut_read:
            return None
        if request.registry.quoted_in(shown):
            return None  # An extension has added a skill to it, which would then come back twice.
        is_whole = not unchanged or tool_loads.is_the_whole_file(call, unchanged, item.kind)
        return FileText(shown, "file") if is_whole else None

    original = request.texts.get(copy.filled_digest) or unchanged
    if item.kind != "skill" or not original:
        return None
    blocks = split_blocks(shown)[0]
    # A filter may have masked the name too. A block that is alone is this skill's all the same.
    for block in blocks:
        if len(blocks) == 1 or block.name == item.name:
            text = FileText(block.body, "file")
            return text if coverage.is_a_whole_copy(original, text) else None
    return None


def _todays_version(known: Version | None, item: Item, request: FilteredRequest) -> Version | None:
    """Follows the request's calls from each text that they can have started from.

    A text counts only with all later changes applied. With tools that work on another machine, the
    file on this one may still be an old version.
    """
    file = item.file
    if not isinstance(file, FileText):
        return None
    calls = request.calls_that_name(item)
    changes = [index for index, call in calls.items() if call.is_write_or_edit]
    holder = request.context.first_holder(file)
    if holder is not None and holder >= max([request.first_fresh, *changes]):
        return Version.of(file)
    if paged := _in_pages(file, list(calls.values())):
        return paged

    # We do not know which of the calls came after the known text.
    starts = [Version.of(FileText("", "file")), *filter(None, [known])]
    versions: list[Version] = []
    for call in calls.values():
        distinct = {version.body: version for version in versions + starts}
        versions = _after_call(list(distinct.values()), call, item)
    return next((version for version in versions if version.digest(item) == file.digest), None)


def _after_call(versions: list[Version], call: ToolCall, item: Item) -> list[Version]:
    if call.tool == "write":
        return [Version.of(FileText(call.written, item.kind))]
    if call.tool == "edit":
        return list(filter(None, (version.after_call(call, item) for version in versions)))
    # Any other call may have added lines, or have shown the whole file.
    after = [version.after_call(call, item) or version for version in versions]
    return [*after, Version.of(FileText(call.shown, item.kind))]


def _in_pages(file: FileText, calls: list[ToolCall]) -> Version | None:
    """Takes the model's last edits back, until the results before one show every line."""
    text = file
    undone: list[list[Edit]] = []
    pages: list[str] = []
    for call in reversed(calls):
        if not call.is_write_or_edit:
            pages.append(call.shown)
            continue
        if coverage.has_every_line(text, "\n".join(pages)):
            break
        before = _undone(call, text)
        if before is None:
            return None
        text, undone, pages = before, [call.edits, *undone], []
    if not coverage.has_every_line(text, "\n".join(pages)):
        return None
    return Version(text, undone, file.body)


def _undone(call: ToolCall, text: FileText) -> FileText | None:
    """Returns the text from which this call's edits lead to the given one, if there is one."""
    edits = call.edits
    if not edits or not all(edit.old and edit.new for edit in edits):
        return None
    before = Version.of(text).after([Edit(new, old) for old, new in edits])
    again = before.after(edits) if before else None
    return FileText(before.body, "file") if before and again and again.body == text.body else None


def _with(seen: Observation, item: Item, version: Version | None, texts: Texts) -> Observation:
    if version is None:
        return seen.model_copy(update=NO_TEXT)
    had = {"text_digest": texts.keep(version.base), "digest_after_edits": version.digest(item)}
    return seen.model_copy(update=NO_TEXT | had | {"edits": version.edits})
