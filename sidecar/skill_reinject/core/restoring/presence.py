"""Whether Pi's own messages hold an item, so that there is nothing to restore."""

from ..file_text import FileText
from ..text import count_lines
from ..tracking.item import Item
from ..tracking.texts import Texts
from .context import Context
from .request import Request


def is_in_a_message(
    item: Item, sendable: FileText | None, request: Request, context: Context, texts: Texts
) -> bool:
    """Looks for the item's text, or for the message that loaded it.

    `sendable` is the text that a restore would hold, which a filter may have masked.
    """
    versions = [item.file, sendable]
    if _does_the_copy_count(item):
        if _is_the_copy_intact(item, context):
            return True
        # The last copy may be a restore's, for which a pruner has given the original back.
        versions += map(texts.get, [item.state.copy.file_digest, *item.state.digests])
    return any(isinstance(text, FileText) and request.has_without_us(text) for text in versions)


def _does_the_copy_count(item: Item) -> bool:
    """Whether the last copy will do, even if it is a part of the file or an older text."""
    copy = item.state.copy
    if copy.at > item.last_compaction:
        return True  # An edit to a file that the model has is no loss.
    # A compaction is the time to send the whole for a part, and a file's new text.
    if copy.form == "part":
        return False
    return item.kind == "skill" or not item.changed


def _is_the_copy_intact(item: Item, context: Context) -> bool:
    """Whether the message that loaded the item is still there, with all its lines.

    A filter may reword a message for each request, but only a pruner takes lines away.
    """
    copy = item.state.copy
    index = context.index_of(copy.message)
    if index is None:
        return False
    if copy.form != "written":
        return context.messages[index].lines >= copy.lines
    call = context.call_of(index)
    return call is not None and count_lines(call.written) >= copy.lines
