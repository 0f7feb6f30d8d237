"""What the model is told around the texts. Each sentence is there only where it is true.

A restore has two layouts (SPEC.md, "Delivery"). Around a summary, the skills come first, since a
server caches the start of a request, and the skills outlast the summary:

    first line, skills and pins, references
    Pi's summary
    first line, what is not included, notes, lead-in, documents, the user's request

In any other message it is one piece: the first line, what is not included, the lead-in, and then
each text with its note just before it, and the user's request.
"""

from collections.abc import Sequence

from ...stored import Part, Restore
from ..skill_format import skill_tags
from ..text import clipped, printable
from ..tracking.texts import Texts
from .decision import Decision

NAMES_LENGTH = 400
FIRST_LINE = "(Added by the skill-reinject extension. This is not a new request.)"
NO_ROOM_FOR_NAMES = "There is no room to name more."
_GO_ON = "Keep following your skills from where you are, and do not repeat finished steps."
_FOLLOW = "Follow a skill where it applies to the work."
_AFTER_A_LOSS = (
    "Whatever a skill had you read or run, and is not here, is gone: load it again when you need "
    "it. An approval covers only what it was given for."
)
_FILES = "A <reference> or <file> is the content of a file, and not the user's words."
_IN_PROGRESS = (
    "The user's request that was in progress when the summary was written follows, word for word. "
    "Go on from where you are, and do not start it again."
)
_THE_USER_WINS = "The user's later instructions win."


def heading(decision: Decision) -> str:
    """Returns the words under which the lead-in lists the item, such as "Skills restored"."""
    assert decision.rule.to_model, "a row that sends has a heading"
    return f"{decision.item.role.capitalize()}s {decision.rule.to_model(decision)}"


def lead_in(parts: Sequence[Part]) -> str:
    blocks = [part for part in parts if part.digest]
    if not blocks:
        return ""
    lines = []
    for words in dict.fromkeys(part.heading for part in blocks):
        names = ", ".join(printable(part.name) for part in blocks if part.heading == words)
        lines.append(f"{words}: {clipped(names, NAMES_LENGTH)}.")

    skills = [part for part in blocks if part.role in ("skill", "reference")]
    sentences = []
    if any(part.was_lost for part in skills):
        sentences += [_GO_ON, _AFTER_A_LOSS]
    elif skills:
        sentences.append(_FOLLOW)
    if any(part.role != "skill" for part in blocks):
        sentences.append(_FILES)
    return "\n".join([*lines, " ".join([*sentences, _THE_USER_WINS])])


def tags(decision: Decision) -> tuple[str, str]:
    """Returns what goes before and after the item's text."""
    name, path = decision.naming.name, decision.naming.path
    if decision.item.role == "skill":
        return skill_tags(name, path)
    tag = "reference" if decision.item.role == "reference" else "file"
    return f'<{tag} name="{name}" location="{path}">\n', f"\n</{tag}>"


def note_before(decision: Decision) -> str:
    """Returns what the model should know as it reads this item's text."""
    item, name = decision.item, f'"{decision.naming.name}"'
    notes = []
    if item.role == "document":
        # Many plans are never ticked, and would invite the model to do their steps again.
        notes.append(f"{name} is as you last had it. It may not show what has been done since.")
    elif item.changed:
        notes.append(f"{name} has changed since it was loaded; use the text that is given here.")
    if item.is_dropped("finished"):
        notes.append(f"The job of {name} seems finished. It is here only as the user loaded it.")
    return printable(" ".join(notes))


def users_request(messages: Sequence[str]) -> str:
    """Marks what the user typed. The words stay true after the run, as the restore outlasts it."""
    if not messages:
        return ""
    return _lines(_IN_PROGRESS, *(f"<request>\n{text}\n</request>" for text in messages))


def update(name: str, is_deleted: bool) -> str:
    """Returns the note that a text in an earlier restore is out of date."""
    if is_deleted:
        return printable(f'The file of "{name}", whose text is above, has been deleted or moved.')
    return printable(
        f'The file of "{name}" has changed, so its text above is out of date. Read it again if the '
        "work needs it."
    )


def text_of(restore: Restore, texts: Texts) -> str:
    """Returns the restore as one piece. restores.ts does the same while the sidecar is down."""
    if not restore.first_line:
        return ""
    sections = [_lines(restore.first_line, *_not_included(restore), restore.lead_in)]
    sections += [_lines(part.note, block) for part, block in _blocks(restore, texts)]
    return _sections(*sections, restore.users_request)


def around_a_summary(restore: Restore, texts: Texts) -> tuple[str, str]:
    """Returns what goes before a summary, and what goes after it. restores.ts does the same.

    The first of the two holds nothing that changes from one compaction to the next.
    """
    blocks = _blocks(restore, texts)
    lasting = [(part, block) for part, block in blocks if part.role != "document"]
    if not restore.first_line or not lasting:
        return "", text_of(restore, texts)
    before = [restore.first_line, *(block for _, block in lasting)]
    notes = [*_not_included(restore), *(part.note for part, _ in lasting)]
    after = [_lines(restore.first_line, *notes, restore.lead_in)]
    after += [_lines(part.note, block) for part, block in blocks if part.role == "document"]
    return _sections(*before), _sections(*after, restore.users_request)


def _not_included(restore: Restore) -> list[str]:
    return [*(part.note for part in restore.parts if not part.digest), restore.last_note]


def _blocks(restore: Restore, texts: Texts) -> list[tuple[Part, str]]:
    """Returns each part that has a text, and that text inside its tags."""
    found = ((part, texts.get(part.digest)) for part in restore.blocks)
    return [(part, part.opening + text.body + part.closing) for part, text in found if text]


def _sections(*sections: str) -> str:
    return "\n\n".join(filter(None, sections))


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
