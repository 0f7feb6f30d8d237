"""Ask the summariser which skills are finished, and read its answer (SPEC.md, "Finished skills").

Age cannot tell a finished procedure from a standing rule. The summariser can, and its request is
paid for already. Any doubt leaves a skill live.
"""

import re
from html import unescape

from ...protocol import Compaction
from ...stored import Dropped
from ..skill_format import SkillFile
from ..text import clipped, printable
from ..tracking.item import Item
from ..tracking.runs import PROMPT_LENGTH
from .rules import is_in_use
from .view import SessionView

DESCRIPTION_LENGTH = 240
# More than any budget restores, and it bounds what the note adds to the summariser's request.
MAX_CANDIDATES = 40
_NOTE = """\
(A note for the summary, from the skill-reinject extension and not from the user.) These skills \
were loaded earlier:
{skills}
{prompt}Under Critical Context, add the line `Finished skill {tag}: <name>` for each skill whose \
job is over: the work that it was loaded for is complete, and the work ahead does not call for \
it. Standing rules (style, safety, a way of working) and paused work are not finished. If \
unsure, add no line."""
_DECORATION = r"""[ \t*_`"'\[\]]*"""
# The name ends the line, or punctuation sets a remark apart from it.
_AFTER_NAME = re.compile(_DECORATION + r"(?:$|[.;:,](?:\s|$)|[(|<\u2013\u2014]|(?<=\s)-\s)")


def note(view: SessionView, event: Compaction) -> str | None:
    candidates = _candidates(view, idle_compactions=1)
    if not (candidates and event.tag):
        return None
    lines = [f"- {item.name}: {_description(view, item)}" for item in reversed(candidates)]
    prompt = _prompt(view, event)
    quoted = f'The conversation goes on with this request: "{prompt}"\n' if prompt else ""
    return _NOTE.format(skills="\n".join(map(printable, lines)), prompt=quoted, tag=event.tag)


def verdict(view: SessionView, event: Compaction) -> list[Dropped]:
    if not event.tag:
        return []
    opening = _DECORATION.join(["(?i:Finished skill)", re.escape(event.tag), ":", "(.*)"])
    answers = [answer.replace("\\", "") for answer in re.findall(opening, view.context.summary)]
    keys = [
        item.key
        # The compaction that is being judged has been counted by now.
        for item in _candidates(view, idle_compactions=2)
        if any(_is_exactly(answer, item.name) for answer in answers)
    ]
    return [Dropped(reason="finished", keys=keys)] if keys else []


def _candidates(view: SessionView, idle_compactions: int) -> list[Item]:
    """Those last used in an earlier run, or before the previous compaction."""
    if not view.settings.enabled or view.settings.retire_finished == "off":
        return []
    run, compactions = view.state.runs.started, view.state.compaction.at.compactions
    return [
        item
        for item in view.items
        if item.last_use.run < run or compactions - item.last_use.compactions >= idle_compactions
        # What is never restored needs no verdict, and a stranger's words stay out of our note.
        if is_in_use(item) and not (item.pinned or item.is_dropped("finished"))
    ][:MAX_CANDIDATES]


def _prompt(view: SessionView, event: Compaction) -> str:
    """Beside a filter, the summariser too gets only what the model has had."""
    if view.call.can_filter:
        return clipped(view.inputs.prompt_as_sent, PROMPT_LENGTH)
    is_before_a_prompt = view.call.phase == "idle" and event.reason != "manual"
    waiting = clipped(event.last_input, PROMPT_LENGTH) if is_before_a_prompt else ""
    return waiting or view.state.runs.prompt


def _description(view: SessionView, item: Item) -> str:
    if item.role == "reference":
        return f"a file that {item.owners[0].name} had you read, perhaps for one step only"
    if item.role == "plan":
        return "the checklist of the work"
    description = item.file.description if isinstance(item.file, SkillFile) else ""
    is_offered = description in unescape(view.host.system_prompt)
    return (
        clipped(description, DESCRIPTION_LENGTH) if is_offered or not view.call.can_filter else ""
    )


def _is_exactly(answer: str, name: str) -> bool:
    return answer.startswith(name) and bool(_AFTER_NAME.match(answer, len(name)))
