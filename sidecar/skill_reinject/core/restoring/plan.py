"""Choose what to restore within the budget (SPEC.md, "Restoring")."""

from typing import NamedTuple

from ...stored import Reason
from ..skill_format import SkillFile
from ..text import byte_length, tokens
from ..tracking.resolve import Skill
from .view import SessionView

# Set aside from the room for the lead-in, and for each skill's or reference's line beside its path.
LEAD_IN_TOKENS = 80
LINE_TOKENS = 40


class Restored(NamedTuple):
    skill: Skill
    file: SkillFile
    block: str
    tokens: int


class Omitted(NamedTuple):
    skill: Skill
    reason: Reason


class Plan(NamedTuple):
    restored: list[Restored]
    omitted: list[Omitted]
    # What the skills would have had if the user had asked for them by name.
    fresh_budget: int


def make_plan(view: SessionView, skills: list[Skill], asked_for: bool = False) -> Plan:
    """`skills` come most recently used first. What the user asks for gets a budget of its own."""
    fresh = _budget(view, skills, spent=0)
    asked_for = asked_for or any(skill.latest.just_pinned for skill in skills)
    left = fresh if asked_for else _budget(view, skills, view.request.restored_tokens)
    plan = Plan([], [], fresh)
    for skill in sorted(skills, key=lambda skill: not skill.pinned):
        outcome = _restorable(skill, view.settings.require_registered)
        if not isinstance(outcome, Restored):
            plan.omitted.append(Omitted(skill, outcome))
        elif outcome.tokens > left:
            plan.omitted.append(Omitted(skill, "budget"))
        else:
            left -= outcome.tokens
            plan.restored.append(outcome)
    return plan


def _budget(view: SessionView, skills: list[Skill], spent: int) -> int:
    """`spent` is what our blocks already take up in the request."""
    most = view.settings.max_tokens
    if view.call.window > 0:
        paths = [path for skill in skills for path in (skill.location, *skill.references)]
        wording = LEAD_IN_TOKENS + LINE_TOKENS * len(skills) + tokens(byte_length(" ".join(paths)))
        room = view.limit - view.request.tokens - wording + spent
        most = min(most, room // 2)
    return max(0, most - spent)


def _restorable(skill: Skill, require_registered: bool) -> Restored | Reason:
    if not skill.trusted:
        return "unverified"
    if not isinstance(skill.file, SkillFile):
        return "unreadable"
    if not skill.registered:
        if not (skill.location.endswith(".md") and skill.file.is_skill):
            return "not-a-skill"
        if require_registered:
            return "unregistered"
    block = skill.file.block(skill.name, skill.location)
    return Restored(skill, skill.file, block, tokens(byte_length(block)))
