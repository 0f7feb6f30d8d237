"""Hold a session with the extension against the same session in bare Pi."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from skill_reinject.core.restoring.prompt_text import FIRST_LINE

from .dialects import Json
from .model import Request
from .sandbox import Sandbox

# Codemode says how long a script took.
_TIMING = re.compile(r"Wall time [\d.]+ seconds")
_NOTE = re.compile(r"\n\n\[User\]: \(A note for the summary.*?If unsure, add no line\.", re.DOTALL)


def differences(bare: Sandbox, ours: Sandbox, may_lose_cache: Collection[int] = ()) -> list[str]:
    """Every way in which the model got something other than bare Pi's requests plus the skills."""
    return list(_differences(bare, ours, may_lose_cache))


def _differences(bare: Sandbox, ours: Sandbox, may_lose_cache: Collection[int]) -> Iterator[str]:
    counts = [(len(box.model.requests), box.model.summaries) for box in (bare, ours)]
    if counts[0] != counts[1]:
        yield f"requests and summaries: {counts[1]}, against {counts[0]} in bare Pi"
    messages = [entry for entry in ours.entries() if entry["type"] == "custom_message"]
    if any(entry["customType"].startswith("skill-reinject:") for entry in messages):
        yield "the session holds a message of ours"
    summaries = zip(bare.model.summary_requests, ours.model.summary_requests, strict=False)
    for number, (theirs, mine) in enumerate(summaries):
        without_note = _NOTE.sub("", mine.conversation).replace(str(ours.root), str(bare.root))
        if _TIMING.sub("", without_note) != _TIMING.sub("", theirs.conversation):
            yield f"summary {number} read other text"
    before: tuple[list[Json], list[Json]] = [], []
    requests = zip(bare.model.requests, ours.model.requests, strict=False)
    for number, (theirs, mine) in enumerate(requests):
        now = _comparable(theirs, bare), _comparable(mine, ours)
        if theirs.roles != mine.roles:
            yield f"request {number} has the roles {mine.roles}, against {theirs.roles}"
        elif not all(map(_same_but_for_restores, *now)):
            yield f"request {number} differs by more than the skills"
        extends = [new[: len(old)] == old for old, new in zip(before, now, strict=True)]
        if extends == [True, False] and number not in may_lose_cache:
            yield f"request {number} loses the prompt cache"
        before = now


def _comparable(request: Request, box: Sandbox) -> list[Json]:
    """Without the sandbox's own path, and without the cache marks, which move with each turn."""

    def plain(value: Json) -> Json:
        value.pop("cache_control", None)
        if isinstance(value.get("content"), str) and value.get("role") == "user":
            value["content"] = [{"type": "text", "text": value["content"]}]
        return value

    text = _TIMING.sub("", json.dumps(request.messages).replace(str(box.root), ""))
    messages: list[Json] = json.loads(text, object_hook=plain)
    return messages


def _same_but_for_restores(theirs: Json, mine: Json) -> bool:
    if theirs == mine:
        return True
    if theirs.get("role") != "user":
        return False
    own, joined = theirs["content"], mine["content"]

    def is_ours(parts: list[Any]) -> bool:
        return not parts or str(parts[0].get("text")).startswith(FIRST_LINE)

    return any(
        joined[start : start + len(own)] == own
        and is_ours(joined[:start])
        and is_ours(joined[start + len(own) :])
        for start in range(len(joined))
    )
