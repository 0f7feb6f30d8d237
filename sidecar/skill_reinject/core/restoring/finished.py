"""Ask the summariser which skills are finished, and read its answer (SPEC.md, "Finished skills").

Age cannot tell a finished procedure from a standing rule. The summariser can, and its request is
paid for already. Any doubt leaves a skill in use.
"""

import re
from collections.abc import Iterator
from unicodedata import category

from ...protocol import Compaction
from ...stored import Dropped
from ..file_text import FileText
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
# A summariser writes Markdown, so a verdict may be an item of a list, in bold or in backticks.
_LIST_MARK = re.compile(r"\d++[.)]|\[[xX]\]")
_MARKUP = r"""[ \t*_`"'\[\]]*+"""


def note(view: SessionView, event: Compaction) -> str | None:
    candidates = _candidates(view, idle_compactions=1)
    if not candidates or not event.tag:
        return None
    lines = [f"- {name}: {_description(view, item)}" for name, item in reversed(candidates)]
    prompt = _prompt(view, event)
    quoted = f'The conversation goes on with this request: "{prompt}"\n' if prompt else ""
    return _NOTE.format(skills="\n".join(map(printable, lines)), prompt=quoted, tag=event.tag)


def verdict(view: SessionView, event: Compaction) -> list[Dropped]:
    if not event.tag:
        return []
    answers = list(_answers(view.context.summary, event.tag))
    # The compaction that is being judged has been counted by now.
    candidates = _candidates(view, idle_compactions=2)
    keys = [item.key for name, item in candidates if any(_is_only(name, a) for a in answers)]
    return [Dropped(reason="finished", keys=keys)] if keys else []


def _answers(summary: str, tag: str) -> Iterator[str]:
    """Yields what follows the tag in each line of the summary that starts with a verdict."""
    opening = re.compile(_MARKUP.join(["(?i:Finished skill)", re.escape(tag), ":", ""]))
    for line in summary.replace("\\", "").split("\n"):
        found = opening.search(line)
        if found and _is_punctuation(_LIST_MARK.sub("", line[: found.start()])):
            yield line[found.end() :]


def _is_only(name: str, answer: str) -> bool:
    """Whether the answer is this name and nothing more.

    Any further word may take the verdict back, as in "alpha (not finished)".
    """
    return answer.startswith(name) and _is_punctuation(answer.removeprefix(name))


def _is_punctuation(text: str) -> bool:
    return all(c.isspace() or c in "`|" or category(c).startswith("P") for c in text)


def _candidates(view: SessionView, idle_compactions: int) -> list[tuple[str, Item]]:
    """Returns the items that the summariser may judge, each with the name that it is given.

    They were last used in an earlier run, or before the previous compaction.
    """
    if not view.settings.enabled or view.settings.retire_finished == "off":
        return []
    run, compactions = view.state.runs.started, view.state.compaction.at.compactions
    candidates = []
    for item in view.items:
        last_use = item.state.last_use
        if last_use.run >= run and compactions - last_use.compactions < idle_compactions:
            continue
        if item.pinned or item.is_dropped("finished"):
            continue
        # What is never restored needs no verdict, and a stranger's words stay out of our note.
        name = view.source_of(item).naming(item).name
        if name and is_in_use(item):
            candidates.append((name, item))
    return candidates[:MAX_CANDIDATES]


def _prompt(view: SessionView, event: Compaction) -> str:
    """Returns the prompt that the work goes on with, which helps the summariser to judge.

    Beside a filter, the summariser gets only words that the model has received.
    """
    if view.disclosure.filters:
        message = view.state.runs.prompt_message
        as_sent = view.inputs.typed_as_sent.get(message, "") if message else ""
        return clipped(as_sent, PROMPT_LENGTH)
    is_before_a_prompt = view.call.phase == "idle" and event.reason != "manual"
    if is_before_a_prompt and event.last_input.strip():
        return clipped(event.last_input, PROMPT_LENGTH)
    return view.state.runs.prompt


def _description(view: SessionView, item: Item) -> str:
    if item.role == "reference":
        owner = item.owners[0]
        skill = view.source_of(owner).naming(owner).name or "a skill"
        return f"a file that {skill} had you read, perhaps for one step only"
    if item.role == "document":
        return "a working document, such as a plan, a spec or a log"
    description = item.file.description if isinstance(item.file, FileText) else ""
    if not view.disclosure.may_quote(description, item):
        return ""
    return clipped(description, DESCRIPTION_LENGTH)
