"""Fold Pi's session entries into a state. The sidecar and the audit both run this."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from ... import stored
from ...fingerprint import fingerprint
from ...protocol import Json
from ...stored import Loader, MessageId
from ..skill_format import FoundBlock, SkillFile, split_blocks
from . import migration
from .calls import ToolCall, calls_answered_by, calls_in
from .state import SessionState
from .texts import Texts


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


class Said(NamedTuple):
    """A message of the user or of an extension."""

    blocks: list[FoundBlock]
    other_text: str
    via: str


class LoadDetector(Protocol):
    """Says what an entry loaded, when no finding is stored for it."""

    def tool_result(
        self, state: SessionState, source: Source, calls: list[ToolCall]
    ) -> stored.Read | None:
        """The outer call comes first."""

    def message(self, state: SessionState, source: Source, said: Said) -> stored.Read | None: ...


class BlockDetector:
    """The judge that has no files. It takes a message's blocks at their word."""

    def tool_result(
        self, state: SessionState, source: Source, calls: list[ToolCall]
    ) -> stored.Read | None:
        return None

    def message(self, state: SessionState, source: Source, said: Said) -> stored.Read | None:
        loads = [
            stored.Load(
                key=state.key_for(block.location, block.name),
                name=block.name,
                location=block.location,
                via=said.via,
                by="message",
                file=fingerprint(block.body),
            )
            for block in said.blocks
            if block.location and block.body
        ]
        return stored.Read(source=source.id, loads=loads) if loads else None


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join([part["text"] for part in content or () if part.get("type") == "text"])


def time_of(entry: Json) -> float:
    """In milliseconds, as a message's own time is; 0 if unknown."""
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
    def __init__(self) -> None:
        self.skipped: set[migration.Skipped] = set()
        self.texts = Texts()
        # The arguments of the tool calls that await their results, by id.
        self.open_calls: dict[str, Json] = {}
        self._findings: dict[str, Json] = {}

    def look_ahead(self, entries: Iterable[Json]) -> None:
        """A finding is stored after the entry that it judges, but takes effect at that entry."""
        for entry in entries:
            if entry.get("customType") == stored.Read.custom_type:
                data = entry.get("data")
                source = data.get("source") if isinstance(data, dict) else None
                if isinstance(source, str):
                    self._findings.setdefault(source, entry)
                else:
                    self.skipped.add("damaged")

    def has_finding(self, source: str) -> bool:
        return source in self._findings

    def take_finding(self, source: str, state: SessionState, by: Loader) -> stored.Read | None:
        entry = self._findings.pop(source, None)
        found = self.load(entry, state, by) if entry else []
        return next((read for read in found if isinstance(read, stored.Read)), None)

    def drop_findings(self) -> None:
        self._findings = {}

    def load(self, entry: Json, state: SessionState, by: Loader = "model") -> list[stored.Stored]:
        loaded = migration.load(entry, state, by)
        if isinstance(loaded, str):
            self.skipped.add(loaded)
            return []
        return loaded

    def step(self, state: SessionState, entry: Json, judge: LoadDetector) -> SessionState:
        kind, custom_type = entry.get("type"), str(entry.get("customType"))
        if kind == "message":
            return self._message(state, entry, judge)
        if kind == "model_change":
            return state.with_switch()
        if kind == "compaction":
            return state.with_compaction(
                str(entry.get("timestamp", "")), bool(entry.get("fromHook"))
            )
        if custom_type in (stored.Read.custom_type, stored.Checkpoint.custom_type):
            return state
        if custom_type.startswith(stored.PREFIX):
            return self._ours(state, entry)
        if kind == "custom_message":
            return self._said(state, entry, entry.get("content"), "extension", judge)
        return state

    def _ours(self, state: SessionState, entry: Json) -> SessionState:
        is_stored_text = entry["customType"] == stored.Text.custom_type
        for ours in self.load(entry, state):
            if isinstance(ours, stored.Text) and not self.texts.take_in(ours, is_stored_text):
                continue  # Whatever needs it is restored again, from its file.
            state = state.with_stored(ours, time_of(entry), entry["type"] == "custom_message")
        return state

    def _message(self, state: SessionState, entry: Json, judge: LoadDetector) -> SessionState:
        message = entry["message"]
        role = message.get("role")
        if role == "assistant":
            self.open_calls = calls_in(message)
            stop_reason, has_calls = message.get("stopReason"), bool(self.open_calls)
            runs = state.runs.with_answer(message_id(entry), stop_reason, has_calls)
            return state._replace(runs=runs)
        if role == "user":
            return self._said(state, entry, message.get("content"), "/skill", judge)
        if role in ("custom", "hookMessage"):
            return self._said(state, entry, message.get("content"), "extension", judge)
        arguments = self.open_calls.pop(message.get("toolCallId", ""), {})
        if not (calls := calls_answered_by(message, arguments, text_of(message.get("content")))):
            return state
        source = Source(entry, "shell" if role == "bashExecution" else "model")
        read = self.take_finding(source.id, state, source.by)
        if not (read := read or judge.tool_result(state, source, calls)):
            return state
        # What the model wrote is in its call, and not in the result.
        is_written = any(load.form == "written" for load in read.loads)
        holder = state.runs.last_answer if is_written else message_id(entry)
        return state.with_read(read, source.time, holder)

    def _said(
        self, state: SessionState, entry: Json, content: Any, via: str, judge: LoadDetector
    ) -> SessionState:
        source, message = Source(entry, "message"), message_id(entry)
        said = Said(*split_blocks(text_of(content)), via)
        if via == "/skill":
            # As it was typed: a summariser needs that, and not a skill's first lines.
            typed = "".join(f"/skill:{block.name} " for block in said.blocks) + said.other_text
            state = state._replace(runs=state.runs.with_prompt(typed, message, state.step))
        read = self.take_finding(source.id, state, source.by)
        if not (read := read or judge.message(state, source, said)):
            return state
        filled = {load.shown for load in read.loads if load.form == "filled"}
        for block in said.blocks if filled else ():
            if fingerprint(block.body) in filled:
                self.texts.keep(SkillFile(block.body, plain=True))
        return state.with_read(read, source.time, message)
