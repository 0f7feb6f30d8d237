"""Decide which skills a tool's result loaded (SPEC.md, "Tracking")."""

import re

from ...fingerprint import fingerprint
from ...protocol import Json, RegisteredSkill
from ...stored import Glance, SkillLoad
from ..paths import is_document
from ..skill_format import SkillFile
from ..text import unix_lines
from . import coverage
from .fold import ToolCall
from .registry import Registry

MAX_WORDS = 50
_CUT_SHORT = re.compile(r"Use offset=\d+ to continue\.\]\s*$")
_LINE_NUMBER = re.compile(r"^ *\d+[\t:|→] ?", re.MULTILINE)
_NAME_LINE = re.compile(r"name:.*")
_WORD = re.compile(r"""'([^']+)'|"([^"]+)"|((?:\\ |[^\s'";|&<>()])+)""")


def read_path(call: ToolCall) -> str | None:
    path = call.arguments.get("path")
    return path if call.tool == "read" and isinstance(path, str) and not call.failed else None


def is_result_wanted(registry: Registry, tool: str, arguments: Json) -> bool:
    """Any tool's output may hold a skill or a reference. But `read` says which file it shows."""
    if tool != "read":
        return True
    path = registry.resolve(str(arguments.get("path")))
    return is_document(path) or may_be_a_skill(registry, path) or registry.is_pinned_by_path(path)


def may_be_a_skill(registry: Registry, path: str) -> bool:
    """A link to a skill can have any name."""
    return path.lower().endswith(".md") or registry.files.is_link(path)


def arguments_of(call: ToolCall) -> str:
    return " ".join(map(str, call.arguments.values()))


def words_of(call: ToolCall) -> list[str]:
    """The call's arguments, whole and split as a shell would split them."""
    texts = [value for value in call.arguments.values() if isinstance(value, str)]
    words = ["".join(match).replace("\\ ", " ") for text in texts for match in _WORD.findall(text)]
    return list(dict.fromkeys(words + texts))[:MAX_WORDS]


def quoted_in(registry: Registry, call: ToolCall) -> list[RegisteredSkill]:
    """The registered skills whose text a tool other than `read` returned."""
    if not call.output:
        return []
    output = unix_lines(call.output)
    has_rule = "---" in output
    unnumbered = _LINE_NUMBER.sub("", output) if has_rule else output
    named = {skill.location: skill for skill in registry.mentioned_in(arguments_of(call))}
    others = registry.mentioned_in(" ".join(_NAME_LINE.findall(output))) if has_rule else []
    if has_rule or len(output) >= coverage.PASSAGE_LENGTH:
        others += registry.maybe_quoted_in(output)
    certain, likely = [], []
    for skill in ({skill.location: skill for skill in others} | named).values():
        if not (file := registry.file(skill.location)) or not file.body:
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


def load_by(
    call: ToolCall, skill: RegisteredSkill, registered: bool, file: SkillFile | None
) -> SkillLoad:
    """Describe a load by what reached the context, which is the output of the outer call."""
    shown = unix_lines(call.output)
    if not (file and file.body in shown) and is_whole_file(call):
        file = SkillFile(shown)  # It has changed since, or cannot be read now.
    whole = bool(file and file.body in shown)
    anchored = not whole and bool(file and coverage.is_whole_with_anchors(file.body, shown))
    return SkillLoad(
        name=skill.name,
        location=skill.location,
        via=call.tool,
        registered=registered,
        body=file.fingerprint if file else None,
        excerpt=None if whole or anchored else fingerprint(shown),
        anchored=fingerprint(shown) if anchored else None,
    )


def shown_by(call: ToolCall) -> str:
    output = unix_lines(call.output)
    # A script often returns what it read inside JSON.
    return output.replace("\\n", "\n").replace('\\"', '"') if call.is_nested else output


def glance_by(call: ToolCall, location: str, file: SkillFile, earlier: list[int]) -> Glance | None:
    """None if this call and the earlier ones add up to a use."""
    output = shown_by(call)
    shown = coverage.lines_shown(file.body, output).union(earlier)
    if coverage.is_a_use(file, shown, output):
        return None
    return Glance(location=location, lines=sorted(shown))


def is_whole_file(call: ToolCall) -> bool:
    has_frontmatter = call.output.removeprefix("\ufeff").startswith("---")
    return call.tool == "read" and has_frontmatter and is_uncut(call)


def is_uncut(read: ToolCall) -> bool:
    from_the_top = read.arguments.get("offset") in (None, 0, 1)
    return from_the_top and not _CUT_SHORT.search(read.output[-200:])
