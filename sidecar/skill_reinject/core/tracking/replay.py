"""Replay Pi's entries into a session's state. The sidecar and the audit both run this.

What an entry loaded depends on that day's files, so it is detected once and stored as a `Read`. A
replay takes the stored finding where there is one, and asks a detector only where there is none.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol

from ... import stored
from ...protocol import Json
from ...stored import Loader, MessageId
from ..file_text import FileText
from ..skill_format import FoundBlock, split_blocks
from ..text import digest
from .calls import ToolCall, calls_answered_by, calls_in
from .runs import Typed
from .state import SessionState
from .texts import Texts

SkipCause = Literal["damaged", "newer"]
# Takes an entry of an earlier format, the state before it, and whose entry it judges if it is a
# finding. It returns today's entries. old_formats.py implements it.
Converter = Callable[[Json, SessionState, Loader], list[stored.Stored]]


class Source(NamedTuple):
    """An entry that may have loaded something."""

    entry: Json
    by: Loader

    @property
    def id(self) -> str:
        return str(self.entry["id"])

    @property
    def time(self) -> float:
        return time_of(self.entry)


class MessageText(NamedTuple):
    """A message of the user or of an extension."""

    whole: str
    blocks: list[FoundBlock]
    around_blocks: str


class LoadDetector(Protocol):
    """Says what an entry loaded, when no finding is stored for it."""

    def in_result(
        self, state: SessionState, source: Source, calls: list[ToolCall]
    ) -> stored.Read | None: ...

    def in_message(
        self, state: SessionState, source: Source, message: MessageText
    ) -> stored.Read | None: ...


class BlockDetector:
    """The detector that has no files. It takes a message's skill blocks at their word."""

    def in_result(
        self, state: SessionState, source: Source, calls: list[ToolCall]
    ) -> stored.Read | None:
        return None

    def in_message(
        self, state: SessionState, source: Source, message: MessageText
    ) -> stored.Read | None:
        loads = []
        for block in message.blocks:
            if block.location and block.body:
                text = FileText(block.body, "file")
                load = stored.Load(
                    key=state.key_for(block.location, block.name),
                    name=block.name,
                    location=block.location,
                    by="message",
                    file_digest=text.digest,
                    size=text.size,
                    lines=text.lines,
                )
                loads.append(load)
        return stored.Read(source=source.id, loads=loads) if loads else None


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    texts = []
    for part in content or ():
        if part.get("type") == "text":
            texts.append(part["text"])
    return "\n".join(texts)


def time_of(entry: Json) -> float:
    """Returns the entry's time in milliseconds, as a message has it, or 0 if it is unknown."""
    with suppress(KeyError, TypeError, ValueError):
        return round(datetime.fromisoformat(entry["timestamp"]).timestamp() * 1000)
    return 0


def message_id(entry: Json) -> MessageId:
    if entry["type"] == "custom_message":
        return MessageId("custom", time_of(entry))
    message = entry["message"]
    time = float(message.get("timestamp") or 0)
    return MessageId(str(message["role"]), time, str(message.get("toolCallId", "")))


class Replay:
    def __init__(self, convert: Converter) -> None:
        self.skipped: set[SkipCause] = set()
        self.texts = Texts()
        self._convert = convert
        # The arguments of the tool calls that await their results, by id.
        self._open_calls: dict[str, Json] = {}
        # Our `read` entries, by the id of their source.
        self._findings: dict[str, Json] = {}

    def look_ahead(self, entries: Iterable[Json]) -> None:
        """Collects our findings ahead of time.

        A finding is stored after the entry that it is about, but takes effect at that entry.
        """
        for entry in entries:
            if entry.get("customType") == stored.Read.custom_type and (source := source_of(entry)):
                self._findings.setdefault(source, entry)

    def take_finding(self, source: str, state: SessionState, by: Loader) -> stored.Read | None:
        if source not in self._findings:
            return None
        for entry in self.parse(self._findings.pop(source), state, by):
            if isinstance(entry, stored.Read):
                return entry
        return None

    def drop_findings(self) -> None:
        self._findings = {}

    def parse(self, entry: Json, state: SessionState, by: Loader = "model") -> list[stored.Stored]:
        """Reads one of our entries. One that cannot be read is noted in `skipped`."""
        data: Any = entry.get("data", entry.get("details"))
        version = data.get("v") if isinstance(data, dict) else None
        kind = stored.KINDS.get(entry["customType"])
        if not isinstance(version, int) or version < 1:
            self.skipped.add("damaged")
            return []
        try:
            if version < stored.VERSION:
                return self._convert(entry, state, by)
            if version == stored.VERSION and kind:
                return [kind.model_validate(data)]
            self.skipped.add("newer")
        except (AttributeError, KeyError, TypeError, ValueError):
            self.skipped.add("damaged")
        return []

    def step(self, state: SessionState, entry: Json, detector: LoadDetector) -> SessionState:
        kind = entry.get("type")
        if kind == "message":
            return self._message(state, entry, detector)
        if kind == "model_change":
            return state.with_switch()
        if kind == "compaction":
            timestamp = str(entry.get("timestamp", ""))
            return state.with_compaction(timestamp, bool(entry.get("fromHook")))
        if str(entry.get("customType")).startswith(stored.PREFIX):
            return self._ours(state, entry)
        if kind == "custom_message":
            return self._text_message(state, entry, text_of(entry.get("content")), detector)
        return state

    def _ours(self, state: SessionState, entry: Json) -> SessionState:
        if entry["customType"] == stored.Read.custom_type and source_of(entry):
            return state  # It has taken effect at its source.
        for ours in self.parse(entry, state):
            if isinstance(ours, stored.Text):
                # An old restore holds its texts itself, where the shim would not find them.
                self.texts.take_in(ours, entry["customType"] == stored.Text.custom_type)
            state = state.with_entry(ours, time_of(entry), entry["type"] == "custom_message")
        return state

    def _message(self, state: SessionState, entry: Json, detector: LoadDetector) -> SessionState:
        message = entry["message"]
        role = message.get("role")
        if role == "assistant":
            self._open_calls = calls_in(message)
            runs = state.runs.with_answer(
                message_id(entry), state.step, message.get("stopReason"), bool(self._open_calls)
            )
            return state.with_answer(runs)
        # "hookMessage" is an extension's message in Pi's format 2.
        if role in ("user", "custom", "hookMessage"):
            return self._text_message(state, entry, text_of(message.get("content")), detector)

        arguments = self._open_calls.pop(message.get("toolCallId", ""), {})
        calls = calls_answered_by(message, arguments, text_of(message.get("content")))
        if not calls:
            return state
        source = Source(entry, "shell" if role == "bashExecution" else "model")
        read = self.take_finding(source.id, state, source.by)
        read = read or detector.in_result(state, source, calls)
        return state.with_read(read, source.time, message_id(entry)) if read else state

    def _text_message(
        self, state: SessionState, entry: Json, text: str, detector: LoadDetector
    ) -> SessionState:
        source, own_id = Source(entry, "message"), message_id(entry)
        message = MessageText(text, *split_blocks(text))
        if own_id.role == "user":
            skills = [block.name for block in message.blocks]
            runs = state.runs.with_prompt(Typed(own_id, message.around_blocks), skills, state.step)
            state = state._replace(runs=runs)
        read = self.take_finding(source.id, state, source.by)
        read = read or detector.in_message(state, source, message)
        if not read:
            return state
        filled = {load.filled_digest for load in read.loads if load.filled_digest}
        for block in message.blocks:
            if filled and digest(block.body) in filled:
                self.texts.keep(FileText(block.body, "file"))
        return state.with_read(read, source.time, own_id)


def source_of(finding: Json) -> str:
    """Returns the id of the entry that one of our `read` entries is about, or ""."""
    data = finding.get("data")
    source = data.get("source") if isinstance(data, dict) else None
    return source if isinstance(source, str) else ""
