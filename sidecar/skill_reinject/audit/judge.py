"""Judge a read that none of our entries covers. That day's registry is unknown, so go by name."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..core.mentions import DOCUMENT_END, documents_named_in, places_of
from ..core.paths import absolute, is_skill_file
from ..core.skill_format import SkillFile
from ..core.tracking.coverage import USE_LINES, USE_SHARE
from ..core.tracking.fold import Said, ToolCall
from ..core.tracking.ledger import Ledger
from ..core.tracking.references import name_of
from ..core.tracking.tool_loads import is_uncut, load_by, read_path, words_of
from ..protocol import RegisteredSkill
from ..stored import Glance, Read, SkillLoad

_LINES_LEFT = re.compile(r"\[(\d{1,9}) more lines in file")
_EXCERPTING = re.compile(r"\b(head|sed|awk|grep)\b")


class NameJudge:
    def __init__(self, cwd: str) -> None:
        # The entries in which it found something.
        self.judged: set[str] = set()
        # The skill that names each document, by the document's path in lower case.
        self._owners: dict[str, str] = {}
        self._cwd = cwd
        self._home = str(Path.home())

    def message(self, source: str, said: Said) -> None:
        """Without that day's files, a message's blocks are taken as they are."""
        for block in said.blocks:
            if block.location:
                self._note_names(block.body, block.location, block.location)

    def tool_result(self, ledger: Ledger, source: str, calls: list[ToolCall]) -> Read | None:
        loads: list[SkillLoad] = []
        glances = []
        for call in calls:
            arguments = call.arguments.values()
            if not any(type(value) is str and DOCUMENT_END.search(value) for value in arguments):
                continue
            loads += self._references(ledger, call)
            for given in _paths_read(call):
                path = absolute(given, self._cwd, self._home)
                known = ledger.skills.get(path)
                if known.kind != "skill" if known else not is_skill_file(path):
                    continue
                shown = SkillFile(call.output)
                if glance := _glance(call, path, shown, ledger.glances.get(path, [])):
                    glances.append(glance)
                    continue
                self._note_names(shown.body, path, path)
                name = known.name if known else shown.name_at(path)
                whole = shown if call.tool != "read" and _is_plain_cat(call) else None
                loads.append(
                    load_by(calls[0], RegisteredSkill(name=name, location=path), True, whole)
                )
        if not (loads or glances):
            return None
        self.judged.add(source)
        return Read(source=source, skills=loads, glances=glances)

    def _note_names(self, text: str, location: str, owner: str) -> None:
        for spelling in documents_named_in(text):
            for place in places_of(spelling, owner, location, self._home):
                self._owners[place.lower()] = owner

    def _references(self, ledger: Ledger, call: ToolCall) -> Iterator[SkillLoad]:
        """That day's file is unknown, so only a plain read or `cat` counts as whole."""
        if not (given := _path_shown_whole(call)):
            return
        path = absolute(given, self._cwd, self._home)
        owner = ledger.skills.get(self._owners.get(path.lower(), ""))
        if owner and owner.is_trusted and not is_skill_file(path):
            text = SkillFile(call.output, plain=True)
            self._note_names(text.body, path, owner.location)
            yield SkillLoad(
                name=name_of(path, owner.name, owner.location),
                location=path,
                via=call.tool,
                registered=True,
                body=text.fingerprint,
                kind="reference",
                owners=[owner.location],
            )


def _path_shown_whole(call: ToolCall) -> str | None:
    if call.is_nested or call.failed:
        return None
    if call.tool == "read":
        return read_path(call) if is_uncut(call) else None
    # The words are `cat`, the path, and the whole command.
    return words[1] if _is_plain_cat(call) and len(words := words_of(call)) == 3 else None


def _paths_read(call: ToolCall) -> list[str]:
    if (path := read_path(call)) is not None:
        # A script may read a skill, and show the model none of it.
        return [path] if not call.is_nested or "description:" in call.output else []
    # `ls` and `grep -l` name the file too, but do not print its frontmatter.
    if call.tool == "read" or not call.output.removeprefix("\ufeff").startswith("---"):
        return []
    return [word for word in words_of(call) if word.endswith(".md") and "*" not in word][:1]


def _glance(call: ToolCall, path: str, shown: SkillFile, earlier: list[int]) -> Glance | None:
    """The body's length is unknown, unless `read` says how many lines are left."""
    left = _LINES_LEFT.search(shown.body[-200:])
    if not (left or _EXCERPTING.search(str(call.arguments.get("command", "")))):
        return None
    offset = call.arguments.get("offset")
    first = offset if type(offset) is int else 1
    # Pi's remark about the rest takes two lines.
    count = shown.body.count("\n") + 1 - 2 * bool(left)
    lines = sorted({*earlier, *range(first, first + min(count, USE_LINES))})
    if len(lines) >= USE_LINES or (
        left and len(lines) >= USE_SHARE * (first + count + int(left[1]))
    ):
        return None
    return Glance(location=path, lines=lines)


def _is_plain_cat(call: ToolCall) -> bool:
    command = str(call.arguments.get("command"))
    return command.startswith("cat ") and "|" not in command
