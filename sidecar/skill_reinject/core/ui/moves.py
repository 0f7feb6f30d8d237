"""When the work moves: to another branch by /tree, or to a new session by a handoff."""

from ...protocol import Append, Effect, HandOver, Notify
from ...stored import Carried, Handoff, Override
from ..restoring.delivery import store
from ..restoring.view import SessionView
from ..tracking.skill import Skill
from .wording import COMMAND, names, say


def after_tree(view: SessionView, before: list[Skill]) -> list[Effect]:
    now = {skill.location: skill for skill in view.skills}
    live = [skill for skill in before if not (skill.obstacle or skill.owners)]
    pins = [s for s in live if s.pinned and not (s.location in now and now[s.location].pinned)]
    skills = [s for s in live if not s.pinned and s.location not in now]
    parts = [names(skills)] * bool(skills) + [f"the pin on {names(pins)}"] * bool(pins)
    if not parts:
        return []
    return [
        _after_redraw(f"/tree left behind {', and '.join(parts)}. Load or pin again if needed.")
    ]


def hand_over(view: SessionView) -> list[Effect]:
    overrides = view.configuration.overrides.items()
    effects: list[Append | Notify] = [
        store(Override.model_validate({"key": key, key: value})) for key, value in overrides
    ]
    if live := [skill for skill in reversed(view.skills) if not skill.obstacle]:
        effects.append(store(Handoff(skills=list(map(_carried, live)))))
        effects.append(_after_redraw(_what_was_carried(view, live)))
    return [HandOver(effects=effects)]


def _carried(skill: Skill) -> Carried:
    return Carried(
        name=skill.name,
        # A pinned file's own record has the path that is relative to the project.
        location=skill.latest.location if skill.kind == "file" else skill.location,
        kind=skill.kind,
        owners=[owner.location for owner in skill.owners],
        by_user=skill.by_user,
        pin=next((record.pin for record in skill.records if record.pin is not None), None),
    )


def _what_was_carried(view: SessionView, live: list[Skill]) -> str:
    pins = [skill for skill in live if skill.pinned]
    others = [skill for skill in live if not (skill.pinned or skill.owners)]
    text = "carried over from the last session."
    if pins:
        text += f" Pinned: {names(pins)}."
    if others:
        text += f" Only named until you run {COMMAND} now: {names(others)}."
    return text if view.settings.enabled else f"{text} Restoring is off."


def _after_redraw(text: str) -> Notify:
    return say(text).model_copy(update={"after_redraw": True})
