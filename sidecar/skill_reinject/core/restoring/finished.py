"""Ask the summariser which skills are finished, and read its answer (SPEC.md, "Finished skills").

Age cannot tell a finished procedure from a standing rule. The summariser can, and its request is
paid for already. Any doubt leaves a skill live.
"""

import re

from ...protocol import Compaction
from ...stored import Verdict
from ..skill_format import SkillFile
from ..text import clipped, printable
from ..tracking.ledger import PROMPT_LENGTH
from ..tracking.skill import Skill
from .view import SessionView

DESCRIPTION_LENGTH = 240
# More than any budget restores, and it bounds what the note adds to the summariser's request.
MAX_CANDIDATES = 40
_NOTE = """\
(A note for the summary, from the skill-reinject extension and not from the user.) These skills \
were loaded earlier:
{skills}
The conversation goes on with this request: "{prompt}"
Under Critical Context, add the line `Finished skill {tag}: <name>` for each skill whose job is \
over: the work that it was loaded for is complete, and the work ahead does not call for it. \
Standing rules (style, safety, a way of working) and paused work are not finished. If unsure, add \
no line."""
_DECORATION = r"""[ \t*_`"'\[\]]*"""
# The name ends the line, or punctuation sets a remark apart from it.
_AFTER_NAME = re.compile(_DECORATION + r"(?:$|[.;:,](?:\s|$)|[(|<\u2013\u2014]|(?<=\s)-\s)")


def note(view: SessionView, event: Compaction) -> str | None:
    candidates = _candidates(view, idle_compactions=1)
    if not (candidates and event.tag):
        return None
    lines = [f"- {skill.name}: {_description(skill)}" for skill in reversed(candidates)]
    is_before_a_prompt = view.call.phase == "idle" and event.reason != "manual"
    waiting = clipped(event.last_input, PROMPT_LENGTH) if is_before_a_prompt else ""
    prompt = waiting or view.ledger.prompt
    return _NOTE.format(skills="\n".join(map(printable, lines)), prompt=prompt, tag=event.tag)


def verdict(view: SessionView, event: Compaction) -> Verdict | None:
    if not event.tag or view.context.summary is None:
        return None
    summary = view.context.messages[view.context.summary].text
    opening = _DECORATION.join(["(?i:Finished skill)", re.escape(event.tag), ":", "(.*)"])
    answers = [answer.replace("\\", "") for answer in re.findall(opening, summary)]
    finished = [
        location
        # The compaction that is being judged has been counted by now.
        for skill in _candidates(view, idle_compactions=2)
        if any(_is_exactly(answer, skill.name) for answer in answers)
        for location in skill.tracked_as
    ]
    return Verdict(finished=finished) if finished else None


def _candidates(view: SessionView, idle_compactions: int) -> list[Skill]:
    """Those last used in an earlier run, or before the previous compaction."""
    if not view.settings.enabled or view.settings.retire_finished == "off":
        return []
    return [
        skill
        for skill in view.skills
        if skill.kind == "skill"
        and (
            skill.latest.last_run < view.ledger.run
            or skill.latest.compactions_since_use >= idle_compactions
        )
        # What is never restored needs no verdict, and a stranger's words stay out of our note.
        and not (skill.obstacle or skill.pinned or skill.latest.judged_finished)
    ][:MAX_CANDIDATES]


def _description(skill: Skill) -> str:
    description = skill.file.description if isinstance(skill.file, SkillFile) else ""
    return clipped(description, DESCRIPTION_LENGTH)


def _is_exactly(answer: str, name: str) -> bool:
    return answer.startswith(name) and bool(_AFTER_NAME.match(answer, len(name)))
