"""Write a long, compacted session, as Pi alone would have recorded it."""

import json
from collections.abc import Iterator
from pathlib import Path

from skill_reinject.core.skill_format import SkillFile

from .dialects import Json
from .model import SUMMARY_MARK

ENTRIES_PER_COMPACTION = 200
CALLS_PER_PROMPT = 12
KEPT_ENTRIES = 10
_CODE = 'export const greeting = (name: string) => `héllo, ${name}`; // "quoted"\n'
_COST = {"input": 0.04, "output": 0.001, "cacheRead": 0, "cacheWrite": 0, "total": 0.041}
_USAGE = {"input": 20_000, "output": 100, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 20_100}


def write_session(path: Path, cwd: Path, skill: Path, entries: int) -> None:
    """About 2 KB an entry. It starts by loading the skill, and ends soon after a compaction."""
    block = SkillFile(skill.read_text(encoding="utf-8")).block(skill.parent.name, str(skill))
    stamp = {"timestamp": "2026-01-01T00:00:00.000Z"}
    with path.open("w", encoding="utf-8") as file:
        header = {"type": "session", "version": 3, "id": "history", "cwd": str(cwd), **stamp}
        print(json.dumps(header), file=file)
        for number, entry in enumerate(_entries(block, entries)):
            place = {"id": _id(number), "parentId": _id(number - 1) if number else None, **stamp}
            if entry["type"] == "compaction":
                entry["firstKeptEntryId"] = _id(number - KEPT_ENTRIES)
            line = {"type": entry["type"], **place, **entry}
            print(json.dumps(line, ensure_ascii=False, separators=(",", ":")), file=file)


def _entries(block: str, wanted: int) -> Iterator[Json]:
    yield {"type": "model_change", "provider": "sandbox", "modelId": "scripted"}
    yield {"type": "thinking_level_change", "thinkingLevel": "off"}
    written = since_compaction = 0
    while written < wanted:
        exchange = list(_exchange(written, "Carry on with the next file." if written else block))
        written += len(exchange)
        since_compaction += len(exchange)
        yield from ({"type": "message", "message": {**m, "timestamp": 1}} for m in exchange)
        if since_compaction >= ENTRIES_PER_COMPACTION or written >= wanted:
            since_compaction = 0
            yield {
                "type": "compaction",
                "summary": f"{SUMMARY_MARK} 0. " + "The work is under way. " * 100,
                "tokensBefore": 52_000,
                "usage": {**_USAGE, "cost": _COST},
            }


def _exchange(number: int, prompt: str) -> Iterator[Json]:
    def answer(stop: str, *content: Json) -> Json:
        source = {"api": "openai-completions", "provider": "sandbox", "model": "scripted"}
        usage = {**_USAGE, "cost": _COST}
        return {
            "role": "assistant",
            "content": content,
            **source,
            "usage": usage,
            "stopReason": stop,
        }

    yield {"role": "user", "content": [{"type": "text", "text": prompt}]}
    for call in range(number, number + CALLS_PER_PROMPT):
        file = f"src/module{call}.ts"
        tool, arguments = (
            ("read", {"path": file}) if call % 2 else ("bash", {"command": f"cat {file}"})
        )
        yield answer(
            "toolUse",
            {"type": "text", "text": "Next I look at this file."},
            {"type": "toolCall", "id": f"call-{call}", "name": tool, "arguments": arguments},
        )
        result = {"toolCallId": f"call-{call}", "toolName": tool, "isError": False}
        yield {"role": "toolResult", **result, "content": [{"type": "text", "text": _CODE * 45}]}
    yield answer("stop", {"type": "text", "text": "That is done."})


def _id(number: int) -> str:
    return f"{number:08x}"
