"""Our settings, Pi's compaction settings, and how their layers combine (docs/settings.md)."""

import json
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from .record import Record

SECTION = "skillReinject"
Integration = Literal["auto", "defer", "immediate", "off"]
Layer = Literal["default", "global", "project", "host", "session"]
# Whose a compaction value is: Pi's default, set by the user or an embedding program, or ours.
Source = Literal["pi", "user", "fitted"]
# The words for what a JSON Schema allows.
_TYPES = {
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "string": "a text",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
_BOUNDS = {
    "minimum": "{} or more",
    "maximum": "{} or less",
    "exclusiveMinimum": "over {}",
    "exclusiveMaximum": "under {}",
}


class Settings(Record):
    """The `skillReinject` object in Pi's settings.json."""

    model_config = ConfigDict(strict=True, extra="forbid")

    enabled: bool = Field(
        default=False, title="on in all sessions", description="Restore skills after a compaction."
    )
    track_read_paths: bool = Field(
        default=True,
        title="track what the model reads",
        description="Count a tool's read as a use.",
    )
    require_registered: bool = Field(
        default=False,
        title="only registered skills",
        description="Restore only skills that Pi has registered now.",
    )
    integration: Integration = Field(
        default="auto",
        title="beside other compactors",
        description="How to deliver beside compaction extensions.",
    )
    reinject_on_manual_compaction: bool = Field(
        default=True,
        title="restore after /compact",
        description="Restore after your own /compact too.",
    )
    guard: bool = Field(
        default=True,
        title="check every request",
        description="Check every outgoing request, and add what it lacks.",
    )
    max_tokens: int = Field(
        default=32_000,
        ge=0,
        title="most tokens to restore",
        description="The most tokens restored at once.",
    )
    retire_finished: Literal["read", "all", "off"] = Field(
        default="read",
        title="let finished skills go",
        description="Which finished skills are no longer restored.",
    )
    pinned: list[str] = Field(
        default=[],
        title="always keep",
        description="Skills and files to pin, by name, path or glob.",
    )
    exclude: list[str] = Field(
        default=[],
        title="never restore",
        description="Skills and files not to restore, by name, path or glob.",
    )
    bypass_filters: bool | list[str] = Field(
        default=False,
        title="bypass other extensions' filters",
        description="The extensions that hide nothing, by name, or true for all of them.",
    )
    postpone_final_compaction: bool = Field(
        default=False,
        title="skip a batch job's last summary",
        description="In print and JSON modes, skip the compaction after the last answer.",
    )
    debug: bool = Field(
        default=False, title="show details", description="Show a snapshot at each compaction."
    )


FIELDS = {to_camel(name): field for name, field in Settings.model_fields.items()}


class SettingsError(Exception):
    """A settings file cannot be read or written. The text names the cause and the remedy."""


class SettingsFile(NamedTuple):
    layer: Layer
    path: str
    content: Mapping[str, Any]
    problem: str | None = None


class PiCompaction(Record):
    enabled: bool = True
    reserve_tokens: int = 16_384
    keep_recent_tokens: int = 20_000
    reserve_source: Source = "pi"
    keep_source: Source = "pi"

    @property
    def sources(self) -> set[Source]:
        return {self.reserve_source, self.keep_source}


class Configuration:
    """The settings in force, the layer that set each, and what was wrong with the rest."""

    def __init__(self, files: list[SettingsFile], overrides: Mapping[str, Any]) -> None:
        self.files = files
        self.overrides = overrides
        self.layers: dict[str, Layer] = dict.fromkeys(FIELDS, "default")
        self.problems = [file.problem for file in files if file.problem]
        values: dict[str, Any] = {}
        for file in files:
            for key, value in self._valid_values_in(file).items():
                values[key], self.layers[key] = value, file.layer
        for key, value in overrides.items():
            values[key], self.layers[key] = value, "session"
        self.settings = Settings.model_validate(values)

    def _valid_values_in(self, file: SettingsFile) -> dict[str, Any]:
        """What is wrong with the others is added to `problems`."""
        section = file.content.get(SECTION, {})
        if not isinstance(section, dict):
            self.problems.append(f'{file.path}: {SECTION} must be like {{"enabled": true}}.')
            return {}
        valid = {}
        for key, value in section.items():
            if problem := problem_with(key, value):
                self.problems.append(f"{file.path}: {problem}")
            else:
                valid[key] = value
        return valid

    def with_override(self, key: str, value: object) -> "Configuration":
        """A value of None removes the session's override."""
        overrides = {**self.overrides, key: value}
        if value is None:
            del overrides[key]
        return Configuration(self.files, overrides)

    def only_global(self) -> "Configuration":
        return Configuration([file for file in self.files if file.layer == "global"], {})

    def layer_over_global(self, key: str) -> Layer | None:
        """The layer whose value wins over whatever is saved globally."""
        return None if self.layers[key] in ("default", "global") else self.layers[key]

    def compaction(self, model: str) -> PiCompaction:
        """For when no running Pi can be asked. A model's override beats every ordinary value."""
        ordinary = [_object(file.content, "compaction") for file in self.files]
        specific = [_object(_object(layer, "modelOverrides"), model) for layer in ordinary]

        def last(key: str, layers: list[Mapping[str, Any]], kind: type) -> Any:
            found = [layer[key] for layer in layers if type(layer.get(key)) is kind]
            return found[-1] if found else None

        reserve = last("reserveTokens", ordinary + specific, int)
        keep = last("keepRecentTokens", ordinary + specific, int)
        defaults = PiCompaction()
        return PiCompaction(
            enabled=last("enabled", ordinary, bool) is not False,
            reserve_tokens=defaults.reserve_tokens if reserve is None else reserve,
            keep_recent_tokens=defaults.keep_recent_tokens if keep is None else keep,
            reserve_source="pi" if reserve is None else "user",
            keep_source="pi" if keep is None else "user",
        )


def _object(parent: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def problem_with(key: str, value: object) -> str | None:
    if key not in FIELDS:
        near = get_close_matches(key, FIELDS, n=1)
        advice = f"Did you mean {near[0]}?" if near else "It is ignored."
        return f"{SECTION}.{key[:60]} is not a setting. {advice} Allowed: {', '.join(FIELDS)}."
    try:
        Settings.model_validate({key: value})
    except ValidationError:
        shown = json.dumps(value, ensure_ascii=False)[:60]
        return f"{SECTION}.{key} is {shown}, which is ignored. Allowed: {_allowed(schema_of(key))}."
    return None


def schema_of(key: str) -> dict[str, Any]:
    return _schemas()[key]


@cache
def _schemas() -> dict[str, dict[str, Any]]:
    properties: dict[str, dict[str, Any]] = Settings.model_json_schema()["properties"]
    return properties


def _allowed(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return ", or ".join(map(_allowed, schema["anyOf"]))
    if "enum" in schema:
        return ", ".join(map(json.dumps, schema["enum"]))
    if schema.get("items") == {"type": "string"}:
        return 'a list of names, like ["one", "two"]'
    bounds = [words.format(schema[key]) for key, words in _BOUNDS.items() if key in schema]
    return ", ".join([_TYPES.get(schema.get("type", ""), "any JSON"), *bounds])
