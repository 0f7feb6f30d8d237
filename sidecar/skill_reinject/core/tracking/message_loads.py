"""What a message of the user or of an extension loaded (SPEC.md, "Loads").

Pi's own block names its file and holds that file's body. Other loaders leave out the location,
merge skills, fill in arguments, or use no block at all. Each such way is a rule here.
"""

import re
from itertools import islice
from typing import NamedTuple

from ...protocol import RegisteredSkill
from ..file_text import FileText
from ..skill_format import MAX_BLOCKS, FoundBlock
from .registry import Registry
from .replay import MessageText

# How Pi opens the text of a file that is given as `pi @FILE`.
_ATTACHMENT = re.compile(r'<file name="([^\n]{1,4096}?)">\n')


class SkillInMessage(NamedTuple):
    skill: RegisteredSkill
    # The file's text at that time.
    text: FileText
    # The digest of the body in the message, if a loader filled it in.
    filled_digest: str = ""


def skills_in(message: MessageText, time: float, registry: Registry) -> list[SkillInMessage]:
    """Returns the skills that a message loads.

    `time` is the earliest at which the message can have been put together.
    """
    found = []
    for block in message.blocks:
        if block.body:
            found += _in_block(block, time, registry)
    return found + _whole_bodies(message.around_blocks, registry)


def attachments_in(message: MessageText, registry: Registry) -> list[tuple[str, FileText]]:
    """Returns the path and the text of each file that came as `@file`."""
    found = []
    for opener in islice(_ATTACHMENT.finditer(message.around_blocks), MAX_BLOCKS):
        path = registry.absolute(opener[1])
        file = registry.readable(path, "file")
        # A pasted tag can point at any file, so the text must be there too. A filter may have
        # changed it, but beside one nothing is sent that the model has not received.
        if file and (registry.has_filters or file.is_in(message.around_blocks)):
            found.append((path, file))
    return found


def _in_block(block: FoundBlock, time: float, registry: Registry) -> list[SkillInMessage]:
    if block.location:
        path = registry.resolve(block.location)
        skill = registry.at(path) or RegisteredSkill(name=block.name, location=path)
    elif named := registry.named(block.name):
        skill = named
    else:
        return _whole_bodies(block.body, registry, hint=block.name)

    as_it_says = SkillInMessage(skill, FileText(block.body, "file"))
    file = registry.readable(skill.location, "skill")
    if file and file.body == block.body:
        return [as_it_says]
    merged = _whole_bodies(block.body, registry, hint=block.name)
    if any(found.skill == skill for found in merged):
        return merged  # A loader has put other text, or other skills, around it.
    if merged and not file:
        return merged
    if file and file.changed_at <= time:
        # The file had its text by then, so the loader made the difference.
        return [SkillInMessage(skill, file, filled_digest=as_it_says.text.digest)]
    return [as_it_says, *merged]


def _whole_bodies(text: str, registry: Registry, hint: str = "") -> list[SkillInMessage]:
    if not text.strip():
        return []
    found = []
    for skill in registry.quoted_in(text, hint):
        if file := registry.readable(skill.location, "skill"):
            found.append(SkillInMessage(skill, file))
    return found
