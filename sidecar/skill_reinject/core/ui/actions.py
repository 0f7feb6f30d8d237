"""What the user can change, whether by a command or in the settings panel."""

import json
from typing import Literal

from ...protocol import Effect
from ...settings import SECTION, Integration, SettingsError
from ...stored import Choice, Override
from ..restoring.delivery import send, store
from ..restoring.message import compose
from ..restoring.plan import make_plan
from ..restoring.view import SessionView
from ..text import version_numbers
from ..tracking.resolve import Skill
from . import wording
from .wording import COMMAND, say

# From here on Pi holds a message back until the turn ends. Before, it could split a tool call
# from its result.
PI_WITH_SAFE_APPEND = (0, 84, 4)


def switch(view: SessionView, enabled: bool | None) -> list[Effect]:
    entry = store(Override(key="enabled", enabled=enabled))
    if enabled is None:
        return [entry, say("this session follows your settings again.")]
    text = f"{'on' if enabled else 'off'} for this session."
    if enabled and (lost := view.those("pending", "lost")):
        text += f" Restoring with the next request: {wording.names(lost)}."
    return [entry, say(text)]


def reset(view: SessionView) -> list[Effect]:
    return [store(Override(key="integration")), *switch(view, None)]


def integrate(integration: Integration) -> list[Effect]:
    entry = store(Override(key="integration", integration=integration))
    return [entry, say(f"integration is {integration} for this session.")]


def save(view: SessionView, key: str, value: object) -> list[Effect]:
    try:
        view.registry.files.save_setting(view.host, key, value)
    except SettingsError as error:
        return [say(f"nothing was saved. {error}", "warning")]
    text = f"saved {SECTION}.{key} = {json.dumps(value)} in the global settings.json."
    layer = view.configuration.layers[key]
    if layer in ("project", "session") and view.settings.model_dump()[key] != value:
        undo = f"; {COMMAND} reset removes it" if layer == "session" else ""
        text += f" This {layer}'s own value still wins here{undo}."
    return [say(text)]


def clear(view: SessionView) -> list[Effect]:
    count = len(view.skills)
    text = f"stopped tracking {count} skill{'s' * (count != 1)}."
    return [store(Choice(action="clear")), say(text)]


def choose(action: Literal["pin", "unpin", "forget"], name: str, paths: list[str]) -> list[Effect]:
    texts = {
        "pin": f"pinned {name}: it has first claim on the budget.",
        "unpin": f"unpinned {name}.",
        "forget": f"forgot {name}, until it is used again.",
    }
    return [store(Choice(action=action, name=name, locations=paths)), say(texts[action])]


def restore_now(view: SessionView, skills: list[Skill]) -> list[Effect]:
    if not skills:
        return [say("there is no skill to restore.")]
    needed = [s for s in skills if s.changed or not view.is_present(s)]
    plan = make_plan(view, needed or skills, asked_for=True)
    sentences = wording.restoring(plan, waiting=False) + list(wording.remarks(plan).values())
    notice = say(" ".join(sentences), "warning" if plan.omitted else "info")
    unnamed = [
        item
        for item in plan.omitted
        if not (view.omitted_for(item.skill) or view.is_present(item.skill))
    ]
    if not plan.restored and not unnamed:
        return [notice]
    version = version_numbers(view.host.version)
    safe = view.call.phase == "idle" or version >= PI_WITH_SAFE_APPEND
    message = compose(view, plan._replace(omitted=unnamed))
    return [send(message, "append" if safe else "after_run"), notice]
