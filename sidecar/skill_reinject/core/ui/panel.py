"""The rows of `/skill-reinject settings`, and what changing one does."""

import json
from collections import Counter
from contextlib import suppress

from ...protocol import Panel, PanelChange, PanelRow
from ...settings import FIELDS, problem_with, schema_of
from ..names import NAME
from ..restoring.delivery import Results
from ..restoring.view import SessionView
from ..text import printable
from ..tracking.item import Item
from . import actions
from .format import warn

SESSION_VALUES = {"as in settings": None, "on": True, "off": False}
# Pi aligns labels of up to this width.
LABEL_WIDTH = 36
FORGET = "forget"


def panel(view: SessionView) -> Panel:
    override = view.configuration.overrides.get("enabled")
    session = PanelRow(
        id="session:",
        label="this session",
        description="Switch restoring on or off for this session only.",
        current_value=next(word for word, value in SESSION_VALUES.items() if value is override),
        values=list(SESSION_VALUES),
    )
    labels = _labels(view.items)
    items = [
        PanelRow(
            id=f"item:{key}",
            label=labels[key],
            description=f"{d.label}; {printable(d.item.location)}",
            current_value="pinned" if d.item.pinned else "tracked",
            values=["tracked", "pinned", FORGET],
        )
        for key, d in view.decisions.items()
    ]
    title = f"{NAME}: changes apply when you close this panel"
    return Panel(title=title, rows=[session, *items, *_setting_rows(view)])


def change(view: SessionView, event: PanelChange) -> Results:
    kind, _, key = event.row.partition(":")
    if kind == "session":
        return actions.switch(view, SESSION_VALUES[event.value])
    if kind == "setting":
        return _save(view, key, event.value)
    if key not in view.state.files:
        return []
    item = view.item_by_key[key]
    if event.value == FORGET:
        return actions.forget([item])
    if event.value == "pinned":
        return actions.pin(view, [item.target])
    return actions.unpin(view, [item])


def _labels(items: list[Item]) -> dict[str, str]:
    """Returns each item's label, by key.

    A long label loses its middle, unless it would then look like another.
    """
    whole = {item.key: f"{item.role} {printable(item.name)}" for item in items}
    cut = {key: _without_its_middle(label) for key, label in whole.items()}
    counts = Counter(cut.values())
    return {key: label if counts[label] == 1 else whole[key] for key, label in cut.items()}


def _without_its_middle(label: str) -> str:
    half = LABEL_WIDTH // 2
    return label if len(label) <= LABEL_WIDTH else f"{label[: half - 1]}…{label[-half:]}"


def _setting_rows(view: SessionView) -> list[PanelRow]:
    """Returns a row for each setting, with its global value, since that is what a row writes."""
    rows = []
    for key, value in view.configuration.only_global().settings.model_dump(mode="json").items():
        layer = view.configuration.layer_over_global(key)
        beaten = f" This {layer}'s own value wins here." if layer else ""
        rows.append(
            PanelRow(
                id=f"setting:{key}",
                label=FIELDS[key].title or key,
                description=f"{FIELDS[key].description} Saved globally, as {key}.{beaten}",
                current_value=_shown(value),
                values=_choices(key),
            )
        )
    return rows


def _choices(key: str) -> list[str]:
    """Returns the values that a setting can have, or none if its value has to be typed."""
    schema = schema_of(key)
    choices = [True, False] if schema.get("type") == "boolean" else schema.get("enum", [])
    return list(map(_shown, choices))


def _shown(value: object) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _save(view: SessionView, key: str, typed: str) -> Results:
    value: object = typed
    # A text is typed without quotes, and anything else as JSON.
    if problem_with(key, typed):
        with suppress(ValueError):
            value = json.loads(typed)
    if problem := problem_with(key, value):
        return [warn(f"Nothing was saved. {problem}")]
    return actions.save(view, key, value)
