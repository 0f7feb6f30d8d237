"""What the user can change, whether by a command or in the settings panel."""

import json

from ...protocol import Effect
from ...settings import SECTION, Integration, SettingsError
from ...stored import Action, Choice, Override
from ..restoring.delivery import deliver, place_for_next_prompt, store
from ..restoring.message import compose
from ..restoring.plan import make_plan
from ..restoring.view import SessionView
from ..text import counted, version_numbers
from ..tracking.skill import Skill
from .remarks import about_plan, restoring
from .selection import Target
from .wording import COMMAND, names, say

# From here on Pi holds a message back until the turn ends. Before, it could split a tool call
# from its result.
PI_WITH_SAFE_APPEND = (0, 84, 4)


def switch(view: SessionView, enabled: bool | None) -> list[Effect]:
    entry = store(Override(key="enabled", enabled=enabled))
    if enabled is None:
        return [entry, say("this session follows your settings again.")]
    text = f"{'on' if enabled else 'off'} for this session."
    if enabled and (lost := view.those("pending", "lost")):
        text += f" Restoring with the next request: {names(lost)}."
    return [entry, say(text)]


def reset(view: SessionView) -> list[Effect]:
    return [store(Override(key="integration")), *switch(view, None)]


def integrate(integration: Integration) -> list[Effect]:
    entry = store(Override(key="integration", integration=integration))
    return [entry, say(f"integration is {integration} for this session.")]


def save(view: SessionView, key: str, value: object) -> list[Effect]:
    try:
        view.machine.settings.save_setting(view.host, key, value)
    except SettingsError as error:
        return [say(f"nothing was saved. {error}", "warning")]
    text = f"saved {SECTION}.{key} = {json.dumps(value)} in the global settings.json."
    layer = view.configuration.layer_over_global(key)
    if layer and view.settings.model_dump(mode="json")[key] != value:
        undo = f"; {COMMAND} reset removes it" if layer == "session" else ""
        text += f" This {layer}'s own value still wins here{undo}."
    return [say(text)]


def clear(view: SessionView) -> list[Effect]:
    text = f"stopped tracking {counted(len(view.skills), 'skill')}."
    return [store(Choice(action="clear")), say(text)]


def pin(view: SessionView, targets: list[Target]) -> list[Effect]:
    choices = [
        Choice(action="pin-file" if t.is_file else "pin", name=t.name, locations=t.locations)
        for t in targets
    ]
    text = f"pinned {', '.join(t.name for t in targets)}, with first claim on the budget."
    if not view.settings.enabled:
        text += f" Restoring is off. To switch it on, run {COMMAND} on"
    return [*map(store, choices), say(text)]


def unpin(skills: list[Skill]) -> list[Effect]:
    # A file that is no skill is tracked for its pin alone.
    choices = [_choice("forget" if skill.kind == "file" else "unpin", skill) for skill in skills]
    return [*choices, say(f"unpinned {names(skills)}.")]


def forget(skills: list[Skill]) -> list[Effect]:
    choices = [_choice("forget", skill) for skill in skills]
    return [*choices, say(f"forgot {names(skills)}, until used again.")]


def restore_now(view: SessionView, skills: list[Skill]) -> list[Effect]:
    if not skills:
        return [say("there is no skill to restore.")]
    is_idle = view.call.phase == "idle"
    can_append = is_idle or version_numbers(view.host.version) >= PI_WITH_SAFE_APPEND
    if not (view.settings.guard or can_append):
        return [say("with the guard off, this Pi can restore only between runs.", "warning")]
    skills = skills + [s for s in view.skills if s not in skills and _goes_with(s, skills)]
    needed = [s for s in skills if s.changed or not view.is_present(s)]
    plan = make_plan(view, needed or skills, asked_for=True)
    sentences = [restoring(plan, waiting=False)] if plan.restored else []
    sentences += [remark.text for remark in about_plan(plan)]
    effects: list[Effect] = [_choice("revive", skill) for skill in skills if skill.finished]
    unnamed = [o for o in plan.omitted if not (view.named_for(o.skill) or view.is_present(o.skill))]
    if plan.restored or unnamed:
        place = place_for_next_prompt(view) if is_idle else "start"
        effects.append(deliver(view, compose(view, plan._replace(omitted=unnamed), place)))
    return [*effects, say(" ".join(sentences), "warning" if plan.omitted else "info")]


def _goes_with(reference: Skill, skills: list[Skill]) -> bool:
    return any(owner in skills and owner.trusted for owner in reference.owners)


def _choice(action: Action, skill: Skill) -> Effect:
    return store(Choice(action=action, name=skill.name, locations=skill.tracked_as))
