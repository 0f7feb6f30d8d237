"""The sidecar's copy of the messages that Pi would send. Appending costs only what is new."""

from bisect import bisect_right
from typing import NamedTuple

from ... import stored
from ...fingerprint import Fingerprint
from ...protocol import ContextChange, Message
from ..text import byte_length, unix_lines

MAX_REMEMBERED_SEARCHES = 1_000


class Seen(NamedTuple):
    role: str
    parts: list[str]
    size: int
    # Set on our own messages, unless something has cut into them.
    restore: stored.Restore | None


class Context:
    def __init__(self) -> None:
        self._start_over()

    def _start_over(self) -> None:
        self.messages: list[Seen] = []
        self.size = 0
        self.ours: list[tuple[int, stored.Restore]] = []
        self._answers: list[int] = []
        self._searches: dict[Fingerprint, tuple[int, list[int]]] = {}

    def apply(self, change: ContextChange) -> None:
        before = self.messages
        added = [before[item] if isinstance(item, int) else _see(item) for item in change.add]
        if change.keep < len(before):
            added = before[: change.keep] + added
            self._start_over()
        for message in added:
            if message.restore:
                self.ours.append((len(self.messages), message.restore))
            elif message.role == "assistant":
                self._answers.append(len(self.messages))
            self.messages.append(message)
            self.size += message.size

    def holders(self, text: Fingerprint) -> list[int]:
        """The indexes of the messages, other than ours, that hold this text whole."""
        if len(self._searches) > MAX_REMEMBERED_SEARCHES:
            self._searches.clear()
        searched, found = self._searches.get(text, (0, []))
        for index in range(searched, len(self.messages)):
            message = self.messages[index]
            could_hold = message.size >= text.length and not message.restore
            if could_hold and text.found_in("\n".join(message.parts)):
                found.append(index)
        self._searches[text] = len(self.messages), found
        return found

    def next_answer(self, index: int) -> int:
        """The index of the model's first message after this one, or the end."""
        position = bisect_right(self._answers, index)
        return self._answers[position] if position < len(self._answers) else len(self.messages)

    def after_summary(self) -> int:
        leading = (m.role in ("system", "compactionSummary") for m in self.messages)
        return next((index for index, leads in enumerate(leading) if not leads), len(self.messages))


def _see(message: Message) -> Seen:
    parts = [unix_lines(part) for part in message.parts]
    size = sum(map(byte_length, message.parts)) + message.other_bytes
    return Seen(message.role, parts, size, _intact_restore(message, parts))


def _intact_restore(message: Message, parts: list[str]) -> stored.Restore | None:
    if message.restore is None:
        return None
    restore = stored.load(stored.Restore.custom_type, message.restore)
    if not isinstance(restore, stored.Restore):
        return None
    if len(parts) < 1 + len(restore.blocks) + bool(restore.omitted):
        return None
    blocks = zip(restore.blocks, parts[1:], strict=False)
    return restore if all(block.body.found_in(part) for block, part in blocks) else None
