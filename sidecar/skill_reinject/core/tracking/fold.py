"""Fold Pi's session entries into a ledger. The sidecar and the audit both run this."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from ... import migration, stored
from ...fingerprint import fingerprint
from ...protocol import Json
from ..skill_format import FoundBlock, split_blocks
from .ledger import Ledger
from .lifecycle import Filled


class ToolCall(NamedTuple):
    tool: str
    arguments: Json
    # What the model was shown. For a nested call, that is the outer call's output.
    output: str
    failed: bool
    is_nested: bool = False


class Said(NamedTuple):
    """A message of the user or of an extension."""

    blocks: list[FoundBlock]
    other_text: str
    via: str
    time: float


class Judge(Protocol):
    """Says what an entry loaded, when no finding is stored for it."""

    def tool_result(self, ledger: Ledger, source: str, calls: list[ToolCall]) -> stored.Read | None:
        """The outer call comes first."""

    def message(self, source: str, said: Said) -> stored.Read | None:
        """None if the blocks need no correction."""


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join([part["text"] for part in content or () if part.get("type") == "text"])


def time_of(entry: Json) -> float:
    """In milliseconds, as a message's own time is; 0 if unknown."""
    with suppress(KeyError, TypeError, ValueError):
        return datetime.fromisoformat(entry["timestamp"]).timestamp() * 1000
    return 0


def load_of(block: FoundBlock, location: str, via: str) -> stored.SkillLoad:
    body = fingerprint(block.body)
    return stored.SkillLoad(
        name=block.name, location=location, via=via, registered=False, body=body
    )


class Fold:
    def __init__(self) -> None:
        self.skipped: set[migration.Skipped] = set()
        # The arguments of the last answer's tool calls, by id.
        self.open_calls: dict[str, Json] = {}
        self._findings: dict[str, stored.Read] = {}

    def look_ahead(self, entries: Iterable[Json]) -> None:
        """A finding is stored after the entry that it judges, but takes effect at that entry."""
        for entry in entries:
            is_read = entry.get("customType") == stored.Read.custom_type
            if is_read and isinstance(read := self.load(entry), stored.Read):
                self._findings.setdefault(read.source, read)

    def has_finding(self, source: str) -> bool:
        return source in self._findings

    def take_finding(self, source: str) -> stored.Read | None:
        return self._findings.pop(source, None)

    def drop_findings(self) -> None:
        self._findings = {}

    def step(self, ledger: Ledger, entry: Json, judge: Judge) -> Ledger:
        kind = entry.get("type")
        if kind == "message":
            return self._message(ledger, entry, judge)
        if kind == "model_change":
            return ledger.with_model_change()
        if kind == "compaction":
            size = entry.get("tokensBefore")
            when = str(entry.get("timestamp", ""))
            return ledger.with_compaction(str(entry["id"]), when, size if type(size) is int else 0)
        if entry.get("customType") in (stored.Read.custom_type, stored.Checkpoint.custom_type):
            return ledger
        if str(entry.get("customType")).startswith(stored.PREFIX):
            match self.load(entry):
                case stored.Restore() as restore:
                    return ledger.with_restore(restore, is_message=kind == "custom_message")
                case stored.Stored() as ours:
                    return ledger.with_stored(str(entry["id"]), ours)
        elif kind == "custom_message":
            return self._said(ledger, entry, entry.get("content"), "extension", judge)
        return ledger

    def load(self, entry: Json) -> stored.Stored | None:
        loaded = migration.load(entry)
        if isinstance(loaded, str):
            self.skipped.add(loaded)
            return None
        return loaded

    def _message(self, ledger: Ledger, entry: Json, judge: Judge) -> Ledger:
        message = entry["message"]
        role = message.get("role")
        if role == "assistant":
            self.open_calls = calls_in(message)
            time = float(message.get("timestamp") or 0)
            return ledger.with_answer(time, message.get("stopReason"), bool(self.open_calls))
        if role == "user":
            return self._said(ledger, entry, message.get("content"), "/skill", judge)
        if role in ("custom", "hookMessage"):
            return self._said(ledger, entry, message.get("content"), "extension", judge)
        if calls := self._calls(role, message):
            source = str(entry["id"])
            if read := self.take_finding(source) or judge.tool_result(ledger, source, calls):
                return ledger.with_read(read, by_user=role == "bashExecution")
        return ledger

    def _said(self, ledger: Ledger, entry: Json, content: Any, via: str, judge: Judge) -> Ledger:
        source = str(entry["id"])
        blocks, other_text = split_blocks(text_of(content))
        if via == "/skill":
            # As it was typed: a summariser needs that, and not a skill's first lines.
            ledger = ledger.with_prompt("".join(f"/skill:{b.name} " for b in blocks) + other_text)
        read = self.take_finding(source)
        if read := read or judge.message(source, Said(blocks, other_text, via, time_of(entry))):
            loads = read.skills
        else:
            loads = [load_of(block, block.location, via) for block in blocks if block.location]
        for load in loads:
            ledger = ledger.with_message_load(source, load, _filled(load, blocks))
        return ledger

    def _calls(self, role: object, message: Json) -> list[ToolCall]:
        if role == "bashExecution" and not message.get("excludeFromContext"):
            command = {"command": message.get("command")}
            return [ToolCall("bash", command, message.get("output") or "", False)]
        if role != "toolResult":
            return []
        arguments = self.open_calls.get(message.get("toolCallId", ""), {})
        output, failed = text_of(message.get("content")), bool(message.get("isError"))
        calls = [ToolCall(message.get("toolName", ""), arguments, output, failed)]
        for call in (message.get("nestedCalls") or {}).get("calls", ()):
            failed = call["status"] != "ok"
            calls.append(ToolCall(call["name"], _arguments_of(call), output, failed, True))
        return calls


def calls_in(answer: Json) -> dict[str, Json]:
    parts = (part for part in answer.get("content") or () if isinstance(part, dict))
    return {str(p["id"]): _arguments_of(p) for p in parts if p.get("type") == "toolCall"}


def _arguments_of(call: Json) -> Json:
    arguments = call.get("arguments")
    return arguments if isinstance(arguments, dict) else {}


def _filled(load: stored.SkillLoad, blocks: list[FoundBlock]) -> Filled | None:
    if not load.filled_from:
        return None
    bodies = (block.body for block in blocks if fingerprint(block.body) == load.body)
    return next((Filled(body, load.filled_from) for body in bodies), None)
