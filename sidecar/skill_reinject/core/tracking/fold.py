"""Fold Pi's session entries into a ledger. The sidecar and the audit both run this."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ... import stored
from ...protocol import Json
from ..skill_format import find_blocks
from .ledger import Ledger


class ToolCall(NamedTuple):
    tool: str
    arguments: Json
    # None for a nested call whose output Pi did not keep.
    output: str | None
    failed: bool


# Given a result's entry id and its calls, the outer one first, says what they loaded.
Judge = Callable[[Ledger, str, list[ToolCall]], stored.Read | None]


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join([part["text"] for part in content or () if part.get("type") == "text"])


class Fold:
    def __init__(self) -> None:
        self.skipped: set[stored.Skipped] = set()
        self._arguments: dict[str, Json] = {}
        self._verdicts: dict[str, stored.Read] = {}
        self._judged: set[str] = set()

    def look_ahead(self, entries: Iterable[Json]) -> None:
        """A verdict is stored after its tool result, but takes effect at the result's place."""
        for entry in entries:
            if entry.get("customType") == stored.Read.custom_type:
                read = self.load(entry)
                if isinstance(read, stored.Read) and read.source not in self._judged:
                    self._verdicts.setdefault(read.source, read)

    def step(self, ledger: Ledger, entry: Json, judge: Judge) -> Ledger:
        kind = entry.get("type")
        if kind == "message":
            return self._message(ledger, entry["id"], entry["message"], judge)
        if kind == "compaction":
            return ledger.with_compaction(entry["id"], entry.get("timestamp", ""))
        if str(entry.get("customType")).startswith(stored.PREFIX):
            match self.load(entry):
                case stored.Read(source=source):
                    return self._apply(ledger, self._verdicts.pop(source, None))
                case stored.Stored() as ours:
                    return ledger.with_stored(entry["id"], ours)
        elif kind == "custom_message":
            return _with_blocks(ledger, entry["id"], entry.get("content"), "extension")
        return ledger

    def load(self, entry: Json) -> stored.Stored | None:
        loaded = stored.load(entry["customType"], entry.get("data", entry.get("details")))
        if isinstance(loaded, str):
            self.skipped.add(loaded)
            return None
        return loaded

    def _message(self, ledger: Ledger, entry_id: str, message: Json, judge: Judge) -> Ledger:
        role = message.get("role")
        if role == "assistant":
            for part in message.get("content") or ():
                if isinstance(part, dict) and part.get("type") == "toolCall":
                    self._arguments[part["id"]] = _arguments_of(part)
        elif role == "user":
            return _with_blocks(ledger, entry_id, message.get("content"), "/skill")
        elif role in ("custom", "hookMessage"):
            return _with_blocks(ledger, entry_id, message.get("content"), "extension")
        elif calls := self._calls(role, message):
            verdict = self._verdicts.pop(entry_id, None) or judge(ledger, entry_id, calls)
            return self._apply(ledger, verdict)
        return ledger

    def _calls(self, role: object, message: Json) -> list[ToolCall]:
        if role == "bashExecution" and not message.get("excludeFromContext"):
            command = {"command": message.get("command")}
            return [ToolCall("bash", command, message.get("output") or "", False)]
        if role != "toolResult":
            return []
        arguments = self._arguments.pop(message.get("toolCallId", ""), {})
        output, failed = text_of(message.get("content")), bool(message.get("isError"))
        calls = [ToolCall(message.get("toolName", ""), arguments, output, failed)]
        if nested := message.get("nestedCalls"):
            calls += [
                ToolCall(
                    call["name"], _arguments_of(call), call.get("output"), call["status"] != "ok"
                )
                for call in nested["calls"]
            ]
        return calls

    def _apply(self, ledger: Ledger, verdict: stored.Read | None) -> Ledger:
        if not verdict:
            return ledger
        self._judged.add(verdict.source)
        return ledger.with_read(verdict)


def _arguments_of(call: Json) -> Json:
    arguments = call.get("arguments")
    return arguments if isinstance(arguments, dict) else {}


def _with_blocks(ledger: Ledger, entry_id: str, content: Any, via: str) -> Ledger:
    for block in find_blocks(text_of(content)):
        ledger = ledger.with_block(entry_id, block, via)
    return ledger
