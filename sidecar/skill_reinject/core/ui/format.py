"""The small pieces that all of the user's messages share."""

from collections.abc import Iterable

from ...protocol import Notify
from ...settings import Configuration
from ...stored import Level, Snapshot
from ..names import COMMAND, NAME
from ..text import printable
from ..tracking.item import Item


def signed(*lines: str) -> str:
    """Says whose message this is, and makes names and paths safe for a terminal."""
    return f"{NAME}: " + "\n".join(map(printable, lines))


def say(*lines: str, level: Level = "info") -> Notify:
    return Notify(level=level, text=signed(*lines))


def warn(*lines: str) -> Notify:
    return say(*lines, level="warning")


def how_to_switch_on(configuration: Configuration) -> str:
    """Completes "Restoring is". `global on` helps only if no higher layer says off."""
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


def snapshot_text(snapshot: Snapshot) -> str:
    lines = [f"{NAME} [session_compact]"]
    for key, value in snapshot.model_dump(mode="json").items():
        lines.append(printable(f"  {key}: {_snapshot_value(value)}"))
    return "\n".join(lines)


def _snapshot_value(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "unknown" if value is None else str(value).lower()
