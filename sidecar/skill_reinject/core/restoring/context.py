"""The sidecar's copy of the messages that Pi would send. Appending costs only what is new."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from ...protocol import ContextChange, Message, Usage
from ...stored import MessageId
from ..file_text import FileText
from ..text import byte_length, count_lines, unix_lines
from ..tracking.calls import ToolCall


@dataclass(frozen=True)
class ContextMessage:
    id: MessageId
    text: str
    # An answer's tool calls, by id.
    calls: dict[str, ToolCall]
    # In bytes, and in the characters by which Pi counts it.
    size: int
    characters: int
    images: int
    usage: Usage | None
    ours: bool
    failed: bool

    @property
    def is_a_summary(self) -> bool:
        return self.id.role == "compactionSummary"

    @cached_property
    def text_and_written(self) -> str:
        """The message's text, with all that its calls wrote, as that is a copy of a file too."""
        return "\n".join([self.text, *(call.written for call in self.calls.values())])

    @cached_property
    def lines(self) -> int:
        return count_lines(self.text)


class Context:
    def __init__(self) -> None:
        self.messages: list[ContextMessage] = []
        # The indexes of our own messages, and of the model's answers.
        self.ours: list[int] = []
        self._answers: list[int] = []
        self._indexes: dict[MessageId, int] = {}
        # By a text's digest: how far it has been looked for, or else where it was found.
        self._searched: dict[str, int] = {}
        self._found: dict[str, int] = {}

    @property
    def summary(self) -> str:
        for message in reversed(self.messages):
            if message.is_a_summary:
                return message.text
        return ""

    def apply(self, change: ContextChange) -> None:
        added = [self.messages[m] if isinstance(m, int) else _described(m) for m in change.add]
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

    def first_holder(self, text: FileText) -> int | None:
        """Returns the index of the first of Pi's own messages that holds this text whole."""
        if text.digest in self._found:
            return self._found[text.digest]
        for index in range(self._searched.get(text.digest, 0), len(self.messages)):
            message = self.messages[index]
            if not message.ours and text.is_in(message.text_and_written):
                self._found[text.digest] = index
                return index
        self._searched[text.digest] = len(self.messages)
        return None

    def has_an_answer_after(self, index: int) -> bool:
        return bool(self._answers) and self._answers[-1] > index

    def answer_before(self, index: int) -> ContextMessage | None:
        place = bisect_left(self._answers, index)
        return self.messages[self._answers[place - 1]] if place else None

    def call_of(self, index: int) -> ToolCall | None:
        """Returns the call that the message at `index` answers, with that result as its output."""
        result, answer = self.messages[index], self.answer_before(index)
        call = answer.calls.get(result.id.call) if answer else None
        return call._replace(output=result.text, failed=result.failed) if call else None

    def answer_after(self, answer: MessageId | None) -> int:
        """Returns the index of the answer that follows this one, or the length of the list.

        An answer that the request does not hold counts as older than all its messages.
        """
        index = self.index_of(answer)
        place = 0 if index is None else bisect_left(self._answers, index + 1)
        return self._answers[place] if place < len(self._answers) else len(self.messages)

    def latest_prompt(self, start: int) -> int | None:
        """Returns the index of the user's first message since the last answer, from `start` on."""
        for index in range(max([start, *self._answers[-1:]]), len(self.messages)):
            if self.messages[index].id.role == "user":
                return index
        return None

    def _truncate(self, keep: int) -> None:
        del self.messages[keep:]
        for indexes in (self.ours, self._answers):
            del indexes[bisect_left(indexes, keep) :]
        self._indexes = {known: index for known, index in self._indexes.items() if index < keep}
        self._found = {text: index for text, index in self._found.items() if index < keep}
        self._searched = {text: min(end, keep) for text, end in self._searched.items() if keep}


def _described(message: Message) -> ContextMessage:
    text = "\n".join(message.parts)
    return ContextMessage(
        id=MessageId(message.role, message.time, message.call),
        text=unix_lines(text),
        calls={call.id: ToolCall(call.tool, call.arguments, "") for call in message.calls},
        size=byte_length(text) + message.other_bytes,
        characters=len(text) + message.other_bytes,
        images=message.images,
        usage=message.usage,
        ours=message.ours,
        failed=message.failed,
    )
