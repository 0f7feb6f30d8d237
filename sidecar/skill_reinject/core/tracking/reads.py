"""Decide which skills and reference files a tool result loaded (SPEC.md, "Tracking")."""

import os.path
import re

from ...fingerprint import fingerprint
from ...protocol import Host, RegisteredSkill, Subscribe
from ...stored import Read, Reference, SkillLoad
from ..skill_format import SkillFile
from ..text import unix_lines
from .fold import ToolCall
from .ledger import Ledger
from .registry import SKILL_FILE, Registry, absolute, short_name

RECENT_ENTRIES = 50
# This much of a body, word for word, is no coincidence.
PASSAGE_LENGTH = 120
MAX_WORDS = 50
_CUT_SHORT = re.compile(r"Use offset=\d+ to continue\.\]\s*$")
_LINE_NUMBER = re.compile(r"^ *\d+[\t:|→] ?", re.MULTILINE)
_WORD = re.compile(r"""'([^']+)'|"([^"]+)"|((?:\\ |[^\s'";|&<>()])+)""")


def subscription(host: Host) -> Subscribe:
    """A call that read a skill nearly always names it. Older calls that name none are not sent."""
    words = {"skill"} | {w for s in host.skills for w in (s.name, short_name(s.location)) if w}
    escaped = (re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", word) for word in sorted(words))
    return Subscribe(pattern="|".join(escaped), recent=RECENT_ENTRIES)


def read_path(call: ToolCall) -> str | None:
    path = call.arguments.get("path")
    return path if call.tool == "read" and isinstance(path, str) and not call.failed else None


def words_of(call: ToolCall) -> list[str]:
    """The call's arguments, whole and split as a shell would split them."""
    texts = [value for value in call.arguments.values() if isinstance(value, str)]
    words = ["".join(match).replace("\\ ", " ") for text in texts for match in _WORD.findall(text)]
    return list(dict.fromkeys(words + texts))[:MAX_WORDS]


def use_of(
    skill: RegisteredSkill, registered: bool, file: SkillFile | None, calls: list[ToolCall]
) -> SkillLoad:
    """Describe a use by what reached the context: the output of the outer call."""
    outer = calls[0]
    shown = unix_lines(outer.output or "")
    if not (file and file.body in shown) and _is_whole_file(outer):
        file = SkillFile(shown)  # It has changed since, or cannot be read now.
    return SkillLoad(
        name=skill.name,
        location=skill.location,
        via=outer.tool,
        registered=registered,
        body=file.fingerprint if file else None,
        excerpt=None if file and file.body in shown else fingerprint(shown),
    )


def _is_whole_file(call: ToolCall) -> bool:
    output = (call.output or "").removeprefix("\ufeff")
    from_the_top = call.arguments.get("offset") in (None, 0, 1) and output.startswith("---")
    return call.tool == "read" and from_the_top and not _CUT_SHORT.search(output[-200:])


class RegistryJudge:
    """Judges by today's registry and disk, and keeps its verdicts so that they can be stored."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._files = registry.files
        self._loaded: dict[str, SkillFile | None] = {}
        self.verdicts: list[Read] = []

    def __call__(self, ledger: Ledger, source: str, calls: list[ToolCall]) -> Read | None:
        uses: dict[str, SkillLoad] = {}
        references: list[Reference] = []
        for call in calls:
            found = self._skills_in(call, ledger)
            for skill, registered in found:
                uses[skill.location] = use_of(skill, registered, self._file(skill.location), calls)
            references += self._references_in(call, ledger, [skill for skill, _ in found])
        if not uses and not references:
            return None
        self.verdicts.append(Read(source=source, skills=[*uses.values()], references=references))
        return self.verdicts[-1]

    def _skills_in(self, call: ToolCall, ledger: Ledger) -> list[tuple[RegisteredSkill, bool]]:
        if call.tool != "read":
            return [(skill, True) for skill in self._quoted_in(call)]
        if (given := read_path(call)) is None:
            return []
        path = self._registry.resolve(given)
        real = self._files.real_path(path)
        if not path.endswith(".md") and not real.endswith(".md"):
            return []
        if registered := self._registry.at(path):
            return [(registered, True)]
        for known in ledger.skills:
            if self._files.real_path(known.location) == real:
                return [(RegisteredSkill(name=known.name, location=known.location), False)]
        if os.path.basename(path) != SKILL_FILE:
            return []
        name = (self._file(path) or SkillFile(call.output or "")).name_at(path)
        return [(RegisteredSkill(name=name, location=path), False)]

    def _quoted_in(self, call: ToolCall) -> list[RegisteredSkill]:
        """The registered skills whose text a tool other than `read` returned."""
        if not call.output:
            return []
        output, arguments = unix_lines(call.output), str(call.arguments)
        has_rule = "---" in output
        unnumbered = _LINE_NUMBER.sub("", output) if has_rule else output
        certain, likely = [], []
        for skill in self._registry.host.skills:
            named = skill.name in arguments or short_name(skill.location) in arguments
            if not (named or has_rule or len(output) >= PASSAGE_LENGTH):
                continue
            if not (file := self._file(skill.location)) or not file.body:
                continue
            starts = has_rule and file.opening in unnumbered
            if (starts and (named or skill.name in file.opening)) or (
                named and _holds_passage(output, file)
            ):
                certain.append(skill)
            elif file.body in output and (starts or len(file.body) >= PASSAGE_LENGTH):
                likely.append(skill)
        # Skills can share text. Where the call singles some out, the look-alikes were not read.
        return certain or likely

    def _references_in(
        self, call: ToolCall, ledger: Ledger, found: list[RegisteredSkill]
    ) -> list[Reference]:
        references = []
        known = {skill.location: skill.references for skill in ledger.skills}
        for location in dict.fromkeys([*known, *(skill.location for skill in found)]):
            folder, file = os.path.split(location)
            if file != SKILL_FILE:
                continue  # A standalone skill shares its folder with unrelated files.
            for path in self._paths_read(call, folder):
                inside = self._under(folder, path)
                if inside and inside != location and inside not in known.get(location, ()):
                    references.append(Reference(location=location, path=inside))
        return references

    def _paths_read(self, call: ToolCall, folder: str) -> list[str]:
        if (path := read_path(call)) is not None:
            return [self._registry.resolve(path)]
        if not call.output or os.path.basename(folder) not in str(call.arguments):
            return []
        host, output = self._registry.host, unix_lines(call.output)
        bases = (host.cwd, folder)  # The command may have changed into the skill's folder.
        paths = {absolute(word, base, host.home) for word in words_of(call) for base in bases}
        inside = sorted({found for path in paths if (found := self._under(folder, path))})
        return [path for path in inside if (start := self._files.opening(path)) and start in output]

    def _under(self, folder: str, path: str) -> str | None:
        """The path as seen from the skill's folder, if it lies there."""
        if path.startswith(folder + os.sep):
            return path
        real_folder, real = self._files.real_path(folder), self._files.real_path(path)
        return folder + real[len(real_folder) :] if real.startswith(real_folder + os.sep) else None

    def _file(self, location: str) -> SkillFile | None:
        if location not in self._loaded:
            file = self._files.skill_file(location)
            self._loaded[location] = file if isinstance(file, SkillFile) else None
        return self._loaded[location]


def _holds_passage(output: str, file: SkillFile) -> bool:
    """Any part counts: the shell tool keeps only the end of a long output."""
    if len(file.body) <= PASSAGE_LENGTH:
        return file.fingerprint.found_in(output)
    starts = range(0, len(file.body) - PASSAGE_LENGTH + 1, PASSAGE_LENGTH)
    return len(output) >= PASSAGE_LENGTH and any(
        file.body[start : start + PASSAGE_LENGTH] in output for start in starts
    )
