"""Read one of our entries, of any released version, as today's models."""

from typing import Any, Literal

from .protocol import Json
from .stored import KINDS, PREFIX, VERSION, Restore, Stored

# Versions 1 and 2 stored a restore as a message, or else as an entry of this type.
GUARD_COPY = PREFIX + "guard"
_BETWEEN_PARTS = 2

Skipped = Literal["damaged", "newer"]


def load(entry: Json) -> Stored | Skipped:
    custom_type = entry["customType"]
    data: Any = entry.get("data", entry.get("details"))
    version = data.get("v") if isinstance(data, dict) else None
    if not isinstance(version, int):
        return "damaged"
    if version > VERSION or custom_type not in (*KINDS, GUARD_COPY):
        return "newer"
    try:
        if custom_type == GUARD_COPY:
            return _from_guard_copy(data)
        if custom_type == Restore.custom_type and version < 3:
            return _from_message(entry["content"], data)
        return KINDS[custom_type].model_validate(data)
    except (KeyError, TypeError, ValueError):
        return "damaged"


def _from_guard_copy(data: Json) -> Restore:
    # In version 1, `off` took out every guard copy, and no message.
    return _restore(data["parts"], {"outlastsOff": False, **data["details"], "place": "start"})


def _from_message(content: Any, details: Json) -> Restore:
    if isinstance(content, str):
        texts = _split(content, details["lengths"])
    else:
        texts = [part["text"] for part in content]
    return _restore(texts, {"outlastsOff": True, **details, "place": "prompt"})


def _split(text: str, lengths: list[int]) -> list[str]:
    """The lengths are JavaScript's, in UTF-16 units of two bytes each."""
    encoded, start, texts = text.encode("utf-16-le"), 0, []
    for length in lengths:
        texts.append(encoded[2 * start : 2 * (start + length)].decode("utf-16-le"))
        start += length + _BETWEEN_PARTS
    return texts


def _restore(texts: list[str], details: Json) -> Restore:
    """The texts are a lead-in, one for each block, and then any notes."""
    lead_in, *rest = texts
    count = len(details["blocks"])
    blocks = [
        {**block, "kind": "skill", "text": text}
        for block, text in zip(details["blocks"], rest[:count], strict=True)
    ]
    parts = [{"text": lead_in}, *blocks, *({"text": text} for text in rest[count:])]
    return Restore.model_validate({**details, "parts": parts, "afterAnswer": 0})
