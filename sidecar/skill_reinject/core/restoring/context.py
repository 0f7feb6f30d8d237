"""The sidecar's copy of the messages that Pi would send. Appending costs only what is new."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...fingerprint import Fingerprint
from ...protocol import ContextChange, Message, Usage
from ...stored import MessageId
from ..text import byte_length, unix_lines
from ..text_index import TextIndex

# For so few texts, looking for each is quicker than an index.
FEW_TEXTS = 16


class ContextMessage(NamedTuple):
    id: MessageId
    text: str
    size: int
    images: int
    usage: Usage | None
    ours: bool


class Context:
    def __init__(self) -> None:
        self.messages: list[ContextMessage] = []
        self.ours: list[int] = []
        self._answers: list[int] = []
        self._indexes: dict[MessageId, int] = {}
        # For each text: how far it has been looked for, or else where it was found.
        self._searched: dict[Fingerprint, int] = {}
        self._found: dict[Fingerprint, int] = {}
        self._system_prompt = ""
        self._in_system_prompt: dict[Fingerprint, bool] = {}

    @property
    def summary(self) -> str:
        summaries = (m.text for m in reversed(self.messages) if m.id.role == "compactionSummary")
        return next(summaries, "")

    def apply(self, change: ContextChange) -> None:
        added = [self.messages[m] if isinstance(m, int) else _outgoing(m) for m in change.add]
        if change.keep < len(self.messages):
            self._truncate(change.keep)
        for index, message in enumerate(added, len(self.messages)):
            if message.ours:
                self.ours.append(index)
            elif message.id.role == "assistant":
                self._answers.append(index)
            self._indexes.setdefault(message.id, index)
            self.messages.append(message)

    def index_of(self, message: MessageId | None) -> int | None:
        return self._indexes.get(message) if message else None

    def texts_of(self, messages: Iterable[MessageId]) -> list[str]:
        """Of those that are here."""
        return [self.messages[self._indexes[m]].text for m in messages if m in self._indexes]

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

    def is_in_system_prompt(self, text: Fingerprint, system_prompt: str) -> bool:
        if system_prompt != self._system_prompt:
            self._system_prompt, self._in_system_prompt = system_prompt, {}
        if text not in self._in_system_prompt:
            self._in_system_prompt[text] = text.found_in(system_prompt)
        return self._in_system_prompt[text]

    def answer_after(self, answer: MessageId | None) -> int:
        """The index of the next answer, or the end of the list. An unknown one is before all."""
        index = self.index_of(answer)
        place = 0 if index is None else bisect_left(self._answers, index + 1)
        return self._answers[place] if place < len(self._answers) else len(self.messages)

    def latest_prompt(self, start: int) -> int | None:
        """The index of the user's first message since the last answer, and from `start` on."""
        first = max([start, *self._answers[-1:]])
        indexes = range(first, len(self.messages))
        return next((n for n in indexes if self.messages[n].id.role == "user"), None)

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
        del self.messages[keep:]
        for indexes in (self.ours, self._answers):
            del indexes[bisect_left(indexes, keep) :]
        self._indexes = {known: index for known, index in self._indexes.items() if index < keep}
        self._found = {text: index for text, index in self._found.items() if index < keep}
        self._searched = {text: min(end, keep) for text, end in self._searched.items() if keep}


def _outgoing(message: Message) -> ContextMessage:
    text = "\n".join(message.parts)
    return ContextMessage(
        MessageId(message.role, message.time, message.call),
        unix_lines(text),
        byte_length(text) + message.other_bytes,
        message.images,
        message.usage,
        message.ours,
    )
