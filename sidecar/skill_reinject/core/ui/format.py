"""The words that all of the user's messages share."""

from collections.abc import Iterable

from ...protocol import Notify
from ...settings import Configuration
from ...stored import Level, Snapshot
from ..text import printable
from ..tracking.item import Item

COMMAND = "/skill-reinject"
NAME = "skill-reinject"


def say(text: str, level: Level = "info") -> Notify:
    return Notify(level=level, text=printable(f"{NAME}: {text}"))


def how_to_switch_on(configuration: Configuration) -> str:
    """`global on` helps only if no higher layer says off."""
    layer = configuration.layer_over_global("enabled")
    if layer is None:
        return f"off until you run {COMMAND} global on"
    if layer == "session":
        return f"off for this session, until you run {COMMAND} on"
    path = next(file.path for file in configuration.files if file.layer == layer)
    where = f"this project's settings ({path})" if layer == "project" else path
    return f"switched off by {where}. Change it there, or run {COMMAND} on for this session"


def names(items: Iterable[Item]) -> str:
    return ", ".join(item.name for item in items)


def snapshot(facts: Snapshot) -> str:
    def shown(value: object) -> str:
        if isinstance(value, list):
            return ", ".join(value) or "none"
        return "unknown" if value is None else str(value).lower()

    lines = (
        printable(f"  {key}: {shown(value)}")
        for key, value in facts.model_dump(mode="json").items()
    )
    return "\n".join([f"{NAME} [session_compact]", *lines])
