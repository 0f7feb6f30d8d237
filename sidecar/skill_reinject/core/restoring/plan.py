"""Choose what to restore within the budget, and what only to name (SPEC.md, "Restoring")."""

from typing import NamedTuple

from ...stored import Reason
from ..budget import Budget
from ..skill_format import SkillFile
from ..text import byte_length, tokens
from ..tracking.skill import Skill
from .view import SessionView

# Set aside from the room for the lead-in, and for each skill's line beside its paths.
LEAD_IN_TOKENS = 100
LINE_TOKENS = 40
MAX_FINISHED_LINES = 20


class Restored(NamedTuple):
    skill: Skill
    text: SkillFile
    block: str
    tokens: int


class Omitted(NamedTuple):
    skill: Skill
    reason: Reason
    # What it would have taken, if there was no room for it.
    tokens: int = 0


class Plan(NamedTuple):
    # The oldest first, so that they read in the order of their loading. References come last.
    restored: list[Restored]
    # Those that should have come back, and cannot.
    omitted: list[Omitted]
    # Those that are finished or held back. The model only gets their names.
    mentioned: list[Omitted]
    # What the skills would have had if the user had asked for them by name.
    fresh_budget: Budget

    @property
    def is_empty(self) -> bool:
        return not (self.restored or self.omitted or self.mentioned)


def make_plan(view: SessionView, skills: list[Skill], asked_for: bool = False) -> Plan:
    """`skills` come most recently used first. What the user asks for gets a budget of its own."""
    mentioned = [] if asked_for else _to_mention(view)
    lines = skills + [item.skill for item in mentioned]
    fresh = _budget(view, lines, spent=0)
    has_own_budget = asked_for or any(skill.latest.just_pinned for skill in skills)
    left = (fresh if has_own_budget else _budget(view, lines, view.request.restored_tokens)).skills
    chosen: dict[str, Restored] = {}
    omitted = []
    for skill in sorted(skills, key=_claim):
        outcome = _restorable(skill, view.settings.require_registered, asked_for)
        if not isinstance(outcome, Restored):
            omitted.append(Omitted(skill, outcome))
        elif outcome.tokens > left:
            omitted.append(Omitted(skill, "budget", outcome.tokens))
        else:
            left -= outcome.tokens
            chosen[skill.location] = outcome
    restored = [chosen[skill.location] for skill in reversed(skills) if skill.location in chosen]
    restored.sort(key=lambda item: item.skill.kind == "reference")
    return Plan(restored, omitted, mentioned, fresh)


def _claim(skill: Skill) -> int:
    """The lowest is served first."""
    if skill.pinned:
        return 0
    if skill.kind == "reference":
        return 3
    return 1 if skill.by_user else 2


def _to_mention(view: SessionView) -> list[Omitted]:
    if not view.settings.enabled:
        return []
    # Naming a skill covers its references too.
    lost = [skill for skill in view.those("lost") if not skill.owners]
    finished = [skill for skill in view.those("finished") if not skill.owners][:MAX_FINISHED_LINES]
    absent = [Omitted(skill, skill.latest.held or "compacted") for skill in lost]
    absent += [Omitted(skill, "finished") for skill in finished if not view.is_present(skill)]
    return [item for item in absent if not view.named_for(item.skill)]


def _budget(view: SessionView, skills: list[Skill], spent: int) -> Budget:
    """`spent` is what our blocks already take up in the request."""
    paths = [path for skill in skills for path in (skill.name, skill.location, *skill.listed_files)]
    wording = LEAD_IN_TOKENS + LINE_TOKENS * len(skills) + tokens(byte_length(" ".join(paths)))
    return view.limits.budget(view.request.tokens, spent, wording, view.context.is_just_compacted)


def _restorable(skill: Skill, require_registered: bool, asked_for: bool) -> Restored | Reason:
    # Asking by name overrides every obstacle except that the file is untrusted.
    if skill.obstacle == "unverified" or (skill.obstacle == "user-only" and not asked_for):
        return skill.obstacle
    if not isinstance(skill.file, SkillFile) or not (text := skill.text):
        return "unreadable"
    if skill.kind == "skill" and not skill.registered:
        if not (skill.location.lower().endswith(".md") and skill.file.is_skill):
            return "not-a-skill"
        if require_registered:
            return "unregistered"
    wrap = text.reference_block if skill.kind == "reference" else text.block
    block = wrap(skill.name, skill.location)
    return Restored(skill, text, block, tokens(byte_length(block)))
