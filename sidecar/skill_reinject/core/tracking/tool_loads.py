"""Decide what a tool's result shows of a file (SPEC.md, "Loads")."""

import re
from typing import NamedTuple

from ...fingerprint import Fingerprint, fingerprint
from ...protocol import RegisteredSkill
from ...stored import Form, Kind
from ..skill_format import SkillFile
from ..text import unix_lines
from . import coverage
from .calls import ToolCall
from .registry import Registry

_LINE_NUMBER = re.compile(r"^ *\d+[\t:|→] ?", re.MULTILINE)
_NAME_LINE = re.compile(r"name:.*")


class Copy(NamedTuple):
    """The fields of a `Load` that describe its text."""

    form: Form
    file: Fingerprint | None
    shown: Fingerprint | None = None


def quoted_in(registry: Registry, call: ToolCall) -> list[RegisteredSkill]:
    """The registered skills whose text a tool other than `read` returned."""
    if not call.output:
        return []
    output = unix_lines(call.output)
    has_rule = "---" in output
    unnumbered = _LINE_NUMBER.sub("", output) if has_rule else output
    named = {skill.location: skill for skill in registry.mentioned_in(call.argument_text)}
    others = registry.mentioned_in(" ".join(_NAME_LINE.findall(output))) if has_rule else []
    if has_rule or len(output) >= coverage.PASSAGE_LENGTH:
        others += registry.maybe_quoted_in(output)
    certain, likely = [], []
    for skill in ({skill.location: skill for skill in others} | named).values():
        if not (file := registry.file(skill.location)):
            continue
        is_named = skill.location in named
        starts = has_rule and file.opening in unnumbered
        if (starts and (is_named or skill.name in file.opening)) or (
            is_named and coverage.passages_shown(file, output)
        ):
            certain.append(skill)
        elif file.body in output and (starts or len(file.body) >= coverage.PASSAGE_LENGTH):
            likely.append(skill)
    # Skills can share text. If the call names some, the others with that text were not read.
    return certain or likely


def copy_in(call: ToolCall, kind: Kind, file: SkillFile | None, may_be_filtered: bool) -> Copy:
    """What reached the conversation, which is the output of the outer call."""
    shown = unix_lines(call.output)
    if file and file.body in shown:
        return Copy("exact", file.fingerprint)
    if file and coverage.is_whole_with_anchors(file.body, shown):
        return Copy("altered", file.fingerprint, fingerprint(shown))
    if file and may_be_filtered:
        is_a_page = call.tool == "read" and not call.is_uncut_read
        has_the_words = coverage.share_of_words(file.body, shown) >= coverage.REWORDED_SHARE
        is_whole = has_the_words and not is_a_page
        return Copy("altered" if is_whole else "part", file.fingerprint, fingerprint(shown))
    if call.is_uncut_read and (call.has_frontmatter or kind == "file"):
        # The file has changed since, or cannot be read now.
        as_read = SkillFile(shown, plain=kind == "file")
        return Copy("exact", as_read.fingerprint if as_read.body else None)
    return Copy("part", file.fingerprint if file else None, fingerprint(shown))


def written_by(call: ToolCall, kind: Kind, file: SkillFile | None) -> SkillFile | None:
    """The text that the model itself gave a file: by `write`, or inside a command."""
    if call.is_nested or call.failed:
        return None  # A script can write what the model has never seen.
    if call.tool == "write":
        content = call.arguments.get("content")
        return SkillFile(content, plain=kind == "file") if isinstance(content, str) else None
    command = call.arguments.get("command")
    return file if file and isinstance(command, str) and file.body in command else None


def glance_by(call: ToolCall, file: SkillFile, earlier: tuple[int, ...]) -> list[int] | None:
    """The lines shown so far, or None if this call and the earlier ones add up to a use."""
    lines = coverage.lines_shown(file.body, call.shown).union(earlier)
    return None if coverage.is_a_use(file, lines, call.shown) else sorted(lines)
