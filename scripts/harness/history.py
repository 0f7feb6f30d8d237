"""Write a long, compacted session, as Pi alone would have recorded it."""

import json
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from skill_reinject.core.file_text import FileText
from skill_reinject.core.skill_format import skill_block

from .dialects import Json
from .model import SUMMARY_MARK

EXCHANGES_PER_COMPACTION = 100
KEPT_ENTRIES = 2
_CODE = 'export const greeting = (name: string) => `héllo, ${name}`; // "quoted"\n'
_COST = {"input": 0.04, "output": 0.001, "cacheRead": 0, "cacheWrite": 0, "total": 0.041}
_USAGE = {"input": 20_000, "output": 100, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 20_100}


def write_session(path: Path, cwd: Path, skill: Path, shape: str, megabytes: int) -> None:
    """It starts by loading the skill, and ends with a compaction."""
    body = FileText(skill.read_text(encoding="utf-8")).body
    block = skill_block(skill.parent.name, str(skill), body)
    stamp = {"timestamp": "2026-01-01T00:00:00.000Z"}
    with path.open("w", encoding="utf-8") as file:
        header = {"type": "session", "version": 3, "id": "history", "cwd": str(cwd), **stamp}
        print(json.dumps(header), file=file)
        for number, entry in enumerate(_entries(block, SHAPES[shape])):
            place = {"id": _id(number), "parentId": _id(number - 1) if number else None, **stamp}
            if entry["type"] == "compaction":
                entry["firstKeptEntryId"] = _id(number - KEPT_ENTRIES)
            line = {"type": entry["type"], **place, **entry}
            print(json.dumps(line, ensure_ascii=False, separators=(",", ":")), file=file)
            if entry["type"] == "compaction" and file.tell() >= megabytes * 1e6:
                return


def _entries(block: str, exchange: Callable[[int], list[Json]]) -> Iterator[Json]:
    yield {"type": "model_change", "provider": "sandbox", "modelId": "scripted"}
    yield {"type": "thinking_level_change", "thinkingLevel": "off"}
    for first in count(step=EXCHANGES_PER_COMPACTION):
        messages = [_prompt("Carry on." if first else block)]
        for number in range(first, first + EXCHANGES_PER_COMPACTION):
            messages += exchange(number)
        messages += [_answer("That is done."), _prompt("Thank you."), _answer("At your service.")]
        yield from ({"type": "message", "message": {**m, "timestamp": 1}} for m in messages)
        yield {
            "type": "compaction",
            "summary": f"{SUMMARY_MARK} 0. " + "The work is under way. " * 100,
            "tokensBefore": 52_000,
            "usage": {**_USAGE, "cost": _COST},
        }


def _read(number: int) -> list[Json]:
    """The path holds the name of one of the benchmark's skills, which is not in use."""
    path = f"/home/user/playbook-1/module{number}.ts"
    call = {"type": "toolCall", "id": f"call-{number}", "name": "read", "arguments": {"path": path}}
    result = {"role": "toolResult", "toolCallId": call["id"], "toolName": "read", "isError": False}
    return [_answer("Next, this file.", call), {**result, "content": _text(_CODE * 45)}]


def _paste(number: int) -> list[Json]:
    return [_answer("Show me more."), _prompt(f"Part {number}:\n{_CODE * 45}")]


SHAPES = {"reads": _read, "pastes": _paste}


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def _prompt(text: str) -> Json:
    return {"role": "user", "content": _text(text)}


def _answer(text: str, *calls: Json) -> Json:
    return {
        "role": "assistant",
        "content": [*_text(text), *calls],
        "api": "openai-completions",
        "provider": "sandbox",
        "model": "scripted",
        "usage": {**_USAGE, "cost": _COST},
        "stopReason": "toolUse" if calls else "stop",
    }


def _id(number: int) -> str:
    return f"{number:08x}"
