"""The sidecar's copy of the messages that Pi would send. Appending costs only what is new."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ... import stored
from ...fingerprint import Fingerprint
from ...protocol import ContextChange, Message
from ..text import byte_length, unix_lines
from ..text_index import TextIndex

# For so few texts, looking for each is quicker than an index.
FEW_TEXTS = 16


class Seen(NamedTuple):
    role: str
    parts: list[str]
    size: int
    time: float
    ours: bool
    # The details of a message of ours, unless something has cut into it.
    restore: stored.Restore | None


class Context:
    def __init__(self) -> None:
        self.messages: list[Seen] = []
        self.size = 0
        self.ours: list[int] = []
        self._answers: list[int] = []
        self._summaries: list[int] = []
        # For each text: how far it has been looked for, or else where it was found.
        self._searched: dict[Fingerprint, int] = {}
        self._found: dict[Fingerprint, int] = {}

    @property
    def summary(self) -> int | None:
        return self._summaries[-1] if self._summaries else None

    def apply(self, change: ContextChange) -> None:
        added = [self.messages[m] if isinstance(m, int) else _see(m) for m in change.add]
        if change.keep < len(self.messages):
            self._truncate(change.keep)
        for index, message in enumerate(added, len(self.messages)):
            if message.ours:
                self.ours.append(index)
            elif message.role == "assistant":
                self._answers.append(index)
            elif message.role == "compactionSummary":
                self._summaries.append(index)
            self.messages.append(message)
            self.size += message.size

    def look_for(self, texts: Iterable[Fingerprint]) -> None:
        """Asking for all at once makes one pass over the messages."""
        by_start: dict[int, set[Fingerprint]] = defaultdict(set)
        for text in texts:
            if text not in self._found:
                by_start[self._searched.get(text, 0)].add(text)
        by_start.pop(len(self.messages), None)
        for start, wanted in by_start.items():
            self._search(wanted, start)

    def first_holder(self, text: Fingerprint) -> int | None:
        """The index of the first message, other than a restore, that holds this text whole."""
        if text not in self._found and self._searched.get(text) != len(self.messages):
            self.look_for([text])
        return self._found.get(text)

    def next_answer(self, index: int) -> int:
        """The index of the model's first message after this one, or the end."""
        position = bisect_right(self._answers, index)
        return self._answers[position] if position < len(self._answers) else len(self.messages)

    def is_answered_before(self, index: int) -> bool:
        """Whether the model has answered between the last compaction and this message."""
        position = bisect_left(self._answers, index)
        return position > 0 and not self.is_from_before_the_summary(self._answers[position - 1])

    def is_from_before_the_summary(self, index: int) -> bool:
        """A compaction keeps some messages, and they follow its summary in the list."""
        summary, time = self.summary, self.messages[index].time
        return summary is not None and 0 < time < self.messages[summary].time

    def _search(self, wanted: set[Fingerprint], start: int) -> None:
        heads = TextIndex({text: text.head for text in wanted}) if len(wanted) > FEW_TEXTS else None
        shortest = min(text.length for text in wanted)
        for index in range(start, len(self.messages)):
            message = self.messages[index]
            if message.size < shortest or message.ours:
                continue
            content = "\n".join(message.parts)
            for text in heads.candidates(content) if heads else wanted:
                if text not in self._found and text.found_in(content):
                    self._found[text] = index
        self._searched.update(dict.fromkeys(wanted, len(self.messages)))

    def _truncate(self, keep: int) -> None:
        self.size -= sum(message.size for message in self.messages[keep:])
        del self.messages[keep:]
        for indexes in (self.ours, self._answers, self._summaries):
            del indexes[bisect_left(indexes, keep) :]
        self._found = {text: index for text, index in self._found.items() if index < keep}
        self._searched = {text: min(end, keep) for text, end in self._searched.items() if keep}


def _see(message: Message) -> Seen:
    parts = [unix_lines(part) for part in message.parts]
    size = sum(map(byte_length, message.parts)) + message.other_bytes
    ours = message.restore is not None
    restore = _intact_restore(message, parts) if ours else None
    return Seen(message.role, parts, size, message.time, ours, restore)


def _intact_restore(message: Message, parts: list[str]) -> stored.Restore | None:
    restore = stored.load(stored.Restore.custom_type, message.restore)
    if not isinstance(restore, stored.Restore):
        return None
    if len(parts) < 1 + len(restore.blocks) + bool(restore.omitted):
        return None
    blocks = zip(restore.blocks, parts[1:], strict=False)
    return restore if all(block.body.found_in(part) for block, part in blocks) else None
