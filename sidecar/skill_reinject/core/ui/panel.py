"""The rows of `/skill-reinject settings`, and what changing one does."""

import json
from typing import get_args

from ...protocol import Effect, Panel, PanelChange, PanelRow
from ...settings import FIELDS, Configuration
from ..restoring.view import SessionView
from ..text import printable
from . import actions, overview
from .selection import target_of
from .wording import NAME

SESSION_VALUES = {"as in settings": None, "on": True, "off": False}
BUDGETS = (4_000, 8_000, 16_000, 32_000, 64_000)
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
    skills = [
        PanelRow(
            id=f"skill:{skill.location}",
            label=f"skill {printable(skill.name)[: overview.NAME_WIDTH]}",
            description=f"{overview.state(view, skill)}; {printable(skill.location)}",
            current_value="pinned" if skill.pinned else "tracked",
            values=["tracked", "pinned", FORGET],
        )
        for skill in view.skills
    ]
    title = f"{NAME}: changes apply when you close this panel"
    return Panel(title=title, rows=[session, *skills, *_setting_rows(view)])


def change(view: SessionView, event: PanelChange) -> list[Effect]:
    kind, _, key = event.row.partition(":")
    if kind == "session":
        return actions.switch(view, SESSION_VALUES[event.value])
    if kind == "setting":
        value = (
            event.value
            if event.value in get_args(FIELDS[key].annotation)
            else json.loads(event.value)
        )
        return actions.save(view, key, value)
    for skill in view.skills:
        if skill.location == key:
            if event.value == FORGET:
                return actions.forget([skill])
            if event.value == "pinned":
                return actions.pin(view, [target_of(skill)])
            return actions.unpin([skill])
    return []


def _setting_rows(view: SessionView) -> list[PanelRow]:
    """The rows show the global file, since that is what they write."""
    files = [file for file in view.configuration.files if file.layer == "global"]
    rows = []
    for key, value in Configuration(files, {}).settings.to_data().items():
        if isinstance(value, bool):
            values = ["true", "false"]
        elif isinstance(value, int):
            values = [str(budget) for budget in sorted({*BUDGETS, value})]
        elif isinstance(value, str):
            values = list(get_args(FIELDS[key].annotation))
        else:
            continue
        layer = view.configuration.layer_over_global(key)
        beaten = f" This {layer}'s own value wins here." if layer else ""
        rows.append(
            PanelRow(
                id=f"setting:{key}",
                label=key,
                description=f"{FIELDS[key].description} Saved globally.{beaten}",
                current_value=str(value).lower(),
                values=values,
            )
        )
    return rows
