"""The sidecar's copy of the messages that Pi would send. Appending costs only what is new."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...fingerprint import Fingerprint
from ...protocol import ContextChange, Message
from ..text import byte_length, unix_lines
from ..text_index import TextIndex

# For so few texts, looking for each is quicker than an index.
FEW_TEXTS = 16


class Sent(NamedTuple):
    role: str
    text: str
    size: int
    time: float
    ours: bool


class Context:
    def __init__(self) -> None:
        self.messages: list[Sent] = []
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
        added = [self.messages[m] if isinstance(m, int) else _sent(m) for m in change.add]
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

    @property
    def is_just_compacted(self) -> bool:
        """Whether the model has yet to answer since the last compaction."""
        if self.summary is None:
            return False
        # The answers that a compaction keeps follow its summary in the list, but are older.
        compacted_at = self.messages[self.summary].time
        return not self._answers or self.messages[self._answers[-1]].time < compacted_at

    def first_answer_after(self, time: float) -> int:
        """Its index, or the end of the list if there is none."""
        later = (index for index in self._answers if self.messages[index].time > time)
        return next(later, len(self.messages))

    def _search(self, wanted: set[Fingerprint], start: int) -> None:
        heads = TextIndex({text: text.head for text in wanted}) if len(wanted) > FEW_TEXTS else None
        shortest = min(text.length for text in wanted)
        for index in range(start, len(self.messages)):
            message = self.messages[index]
            if len(message.text) < shortest or message.ours:
                continue
            for text in heads.candidates(message.text) if heads else wanted:
                if text not in self._found and text.found_in(message.text):
                    self._found[text] = index
        self._searched.update(dict.fromkeys(wanted, len(self.messages)))

    def _truncate(self, keep: int) -> None:
        self.size -= sum(message.size for message in self.messages[keep:])
        del self.messages[keep:]
        for indexes in (self.ours, self._answers, self._summaries):
            del indexes[bisect_left(indexes, keep) :]
        self._found = {text: index for text, index in self._found.items() if index < keep}
        self._searched = {text: min(end, keep) for text, end in self._searched.items() if keep}


def _sent(message: Message) -> Sent:
    text = "\n".join(message.parts)
    size = byte_length(text) + message.other_bytes
    return Sent(message.role, unix_lines(text), size, message.time, message.ours)
