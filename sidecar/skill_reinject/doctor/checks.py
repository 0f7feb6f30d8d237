"""The checks that need no process of their own."""

import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..core.names import COMMAND
from ..core.paths import is_absolute
from ..core.patterns import is_a_path
from ..core.services import Diagnostics
from ..core.text import joined, version_numbers
from ..core.ui import trust
from ..core.ui.format import how_to_switch_on
from ..pi_process import INSTALL
from ..settings import Configuration

OLDEST_PI = (0, 84, 3)
SUBAGENTS = "pi-subagents"
CHILDRENS_EXTENSIONS = "defaultSubagentOnlyExtensions"


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "warn", "FAIL"]
    subject: str
    text: str

    def __str__(self) -> str:
        return f"{self.verdict:<5} {self.subject}: {self.text}"


def settings(configuration: Configuration) -> Iterator[Finding]:
    yield from (Finding("FAIL", "settings", problem) for problem in configuration.problems)
    for pattern in filter(is_a_path, configuration.settings.pinned):
        if pattern.startswith(("..", "~")) or is_absolute(pattern):
            text = f'"{pattern}" in pinned matches only inside the project; use the pin command'
            yield Finding("warn", "settings", text)
    if not configuration.settings.enabled:
        yield Finding("note", "settings", f"restoring is {how_to_switch_on(configuration)}")
    if configuration.layers["pinned"] == "project":
        yield Finding("note", "settings", "this project's pinned replaces your global list")
    if "project" in configuration.layers.values():
        text = "pi -p ignores this project's settings unless it is trusted, as with -a"
        yield Finding("note", "settings", text)


def filters(configuration: Configuration, session: Diagnostics) -> Iterator[Finding]:
    trusted = joined(list(dict.fromkeys(other.name for other in session.trusted)))
    if trusted and configuration.settings.bypass_filters is True:
        text = (
            f"bypassFilters is true, so files are sent from disk, even text that {trusted} or a "
            "later extension would hide from the model"
        )
        yield Finding("warn", "filters", text)
    elif session.filters:
        names = joined(list(dict.fromkeys(other.name for other in session.filters)))
        text = (
            f"{names} could hide text from the model, so the model must read a new pin or a "
            f"changed skill itself. {trust.how_to(session.filters)}"
        )
        yield Finding("note", "filters", text)
    elif session.filtered_items:
        text = (
            f"something changed what the model read of {joined(session.filtered_items)}, so only "
            "that text is sent"
        )
        yield Finding("note", "filters", text)
    elif trusted:
        yield Finding("ok", "filters", f"you trust {trusted}, and no other extension can hide text")
    else:
        yield Finding("ok", "filters", "no other extension can hide text from the model")


def subagents(configuration: Configuration, commands: list[str], path: str) -> Iterator[Finding]:
    """Its foreground children load no extension unless they are told to."""
    if not _has_subagents(configuration, commands):
        return
    given = _childrens_extensions(configuration)
    if any(entry == path or "skill-reinject" in str(entry) for entry in given):
        yield Finding("ok", SUBAGENTS, "its children load this extension")
        return
    setting = json.dumps({"subagents": {CHILDRENS_EXTENSIONS: [*given, path]}}, ensure_ascii=False)
    text = f"its children may lose their skills; add this to settings.json: {setting[1:-1]}"
    yield Finding("warn", SUBAGENTS, text)


def _has_subagents(configuration: Configuration, commands: list[str]) -> bool:
    if any(name.startswith("subagents-") for name in commands):
        return True
    packages = json.dumps([file.content.get("packages") for file in configuration.files])
    # Another package has the same name under a scope, and needs no set-up.
    return bool(re.search(rf"(?<!@tintinweb/){SUBAGENTS}\b", packages))


def _childrens_extensions(configuration: Configuration) -> list[object]:
    """The list in the highest layer that sets one."""
    for file in reversed(configuration.files):
        section = file.content.get("subagents")
        if isinstance(section, dict) and CHILDRENS_EXTENSIONS in section:
            given = section[CHILDRENS_EXTENSIONS]
            return given if isinstance(given, list) else []
    return []


def summaries(configuration: Configuration, is_foreign: bool) -> Iterator[Finding]:
    if is_foreign and configuration.settings.retire_finished != "off":
        text = (
            "another extension wrote the last one. Unless it passes on our note, no skill is "
            f"judged finished, so run {COMMAND} forget on those that are"
        )
        yield Finding("note", "summaries", text)


def pi_version(version: str) -> Finding:
    if version_numbers(version) >= OLDEST_PI:
        return Finding("ok", "Pi", version)
    oldest = ".".join(map(str, OLDEST_PI))
    return Finding("FAIL", "Pi", f"{version} is older than {oldest}; {INSTALL}")
