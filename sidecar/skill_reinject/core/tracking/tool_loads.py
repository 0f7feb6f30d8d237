"""What a tool call shows of a file, or writes to it (SPEC.md, "Loads")."""

import re
from typing import NamedTuple

from ...protocol import RegisteredSkill
from ...stored import Form, Kind
from ..file_text import FileText
from ..services import NOT_TEXT, Unreadable
from ..text import count_lines
from . import coverage
from .calls import ToolCall
from .registry import Registry

_LINE_NUMBER = re.compile(r"^ *+\d++[\t:|→] ?", re.MULTILINE)
_NAME_LINE = re.compile(r"name:.*")


class Shown(NamedTuple):
    """What a result shows of a file."""

    form: Form
    # The file's text at that time, if it is known.
    text: FileText | None
    # False for a glance.
    is_a_use: bool = True
    proves_a_filter: bool = False


def skills_in_output(call: ToolCall, registry: Registry) -> list[RegisteredSkill]:
    """Returns the registered skills that a result shows whole, or a command shows in part."""
    output = call.shown
    if not output:
        return []
    whole = registry.quoted_in(output, hint=call.argument_text)
    if call.tool == "read":
        return whole  # Which part of a file it shows, its own path says.

    named = registry.mentioned_in(call.argument_text)
    # A command such as `head $FILE` names no skill, but the frontmatter that it prints does.
    has_frontmatter = "---" in output
    unnumbered = _LINE_NUMBER.sub("", output) if has_frontmatter else ""
    declared = registry.mentioned_in(" ".join(_NAME_LINE.findall(unnumbered)))

    in_part = []
    for skill in dict.fromkeys(named + declared):
        file = registry.readable(skill.location, "skill")
        if not file or skill in whole:
            continue
        shows_its_start = has_frontmatter and file.opening in unnumbered
        if skill in named:
            is_shown = shows_its_start or coverage.passages_shown(file, output) > 0
        else:
            is_shown = shows_its_start and skill.name in file.opening
        if is_shown:
            in_part.append(skill)
    return whole + in_part


def shown_by(
    call: ToolCall, kind: Kind, file: FileText | Unreadable, called_at: float, has_filters: bool
) -> Shown:
    """Returns how much of the file a call has shown, and whether that proves a filter.

    A difference is a filter's doing only if the file is older than the call.
    """
    as_shown = FileText(call.shown, kind)
    if isinstance(file, Unreadable):
        # A tool prints this character for each byte that is no UTF-8.
        shows_bad_bytes = file == NOT_TEXT and "\ufffd" in call.output
        if call.is_uncut_read:
            return Shown("whole", as_shown)
        return Shown("part", None, call.is_read or shows_bad_bytes)

    if coverage.has_every_line(file, call.shown):
        return Shown("whole", file)
    if file.changed_at > called_at:
        if call.is_uncut_read:
            return Shown("whole", as_shown)
        return Shown("part", as_shown, coverage.is_a_use(file, call.shown))
    if call.is_uncut_read:
        # A notice with none of the file's lines is no proof beside an extension that we can see,
        # which may only have said "unchanged". With no such extension, nothing else explains it.
        is_proof = coverage.keeps_a_line(file, call.shown) or not has_filters
        form: Form = "whole" if is_the_whole_file(call, file, kind) else "part"
        return Shown(form, file, proves_a_filter=is_proof)
    if not has_filters:
        return Shown("part", file, coverage.is_a_use(file, call.shown))

    # A filter may have changed most lines, so the number of lines has to do.
    if is_the_whole_file(call, file, kind):
        return Shown("whole", file)
    # The last line of a page is Pi's own, and says how to go on.
    is_a_long_read = call.is_read and as_shown.lines - 1 >= coverage.lines_of_a_use(file)
    return Shown("part", file, is_a_long_read or coverage.is_a_use(file, call.shown))


def is_the_whole_file(call: ToolCall, file: FileText, kind: Kind) -> bool:
    """Whether the result is a masked or reworded copy of the file, and no stub, part or diff."""
    if call.is_read and not coverage.keeps_a_line(file, call.shown):
        return False
    as_shown = FileText(call.shown, kind)
    if as_shown.lines == file.lines:
        return True
    if call.is_uncut_read and coverage.is_a_whole_copy(file, as_shown):
        return True
    # With a mark before each line, a skill's frontmatter no longer looks like one.
    frontmatter_lines = count_lines(file.frontmatter) + 2
    return bool(file.frontmatter) and count_lines(call.shown) == frontmatter_lines + file.lines


def written_by(call: ToolCall, kind: Kind, file: FileText | Unreadable) -> FileText | None:
    """Returns the whole text that the model gave a file, by `write` or in a here-document."""
    if call.is_nested:
        return None  # A script can write what the model has never seen.
    if call.tool == "write":
        text = FileText(call.written, kind)
        return text if text.body.strip() else None
    if isinstance(file, FileText) and file.is_in(call.written):
        return file
    return None
