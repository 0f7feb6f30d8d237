"""Judge an entry that no finding covers. That day's registry is unknown, so go by name."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..core import mentions, paths
from ..core.skill_format import SkillFile
from ..core.tracking.calls import ToolCall
from ..core.tracking.coverage import USE_LINES, USE_SHARE
from ..core.tracking.replay import BlockDetector, Said, Source
from ..core.tracking.state import SessionState
from ..core.tracking.tool_loads import copy_in
from ..stored import Glance, Load, Read

_DOCUMENT = re.compile("|".join(map(re.escape, paths.DOCUMENT_ENDINGS)), re.IGNORECASE)
_LINES_LEFT = re.compile(r"\[(\d{1,9}) more lines in file")
_EXCERPTING = re.compile(r"\b(head|sed|awk|grep)\b")


class NameDetector:
    def __init__(self, cwd: str) -> None:
        # The entries in which it found something.
        self.judged: set[str] = set()
        # By a skill's key: its text and its references', as the session shows them.
        self._texts: dict[str, set[str]] = {}
        self._cwd = cwd
        self._home = str(Path.home())

    def message(self, state: SessionState, source: Source, said: Said) -> Read | None:
        if not (read := BlockDetector().message(state, source, said)):
            return None
        self.judged.add(source.id)
        bodies = {block.location: block.body for block in said.blocks}
        for load in read.loads:
            self._note_text(load.key, SkillFile(bodies[load.location], plain=True))
        return read

    def tool_result(
        self, state: SessionState, source: Source, calls: list[ToolCall]
    ) -> Read | None:
        loads: list[Load] = []
        glances = []
        for call in calls:
            arguments = call.arguments.values()
            if not any(type(value) is str and _DOCUMENT.search(value) for value in arguments):
                continue
            loads += self._references(state, source, call)
            for given in _paths_read(call):
                path = paths.absolute(given.removeprefix("@"), self._cwd, self._home)
                shown = SkillFile(call.output)
                key = state.key_for(path, shown.name_at(path))
                known = state.shown_of(key)
                if known.kind != "skill" if known.location else not paths.is_skill_file(path):
                    continue
                if glance := _glance(call, key, shown, state.glances_of(key).lines):
                    glances.append(glance)
                    continue
                self._note_text(key, shown)
                whole = shown if call.tool != "read" and _is_plain_cat(call) else None
                # Where the extension has judged this file, its finding stands.
                load = Load(
                    key=key,
                    name=known.name or shown.name_at(path),
                    location=path,
                    by=source.by,
                    registered=known.registered or not known.location,
                )
                copy = copy_in(calls[0], "skill", whole, may_be_filtered=False)
                loads.append(load.model_copy(update=copy._asdict()))
        if not (loads or glances):
            return None
        self.judged.add(source.id)
        return Read(source=source.id, loads=loads, glances=glances)

    def _note_text(self, key: str, text: SkillFile) -> None:
        self._texts.setdefault(key, set()).add(text.searchable)

    def _references(self, state: SessionState, source: Source, call: ToolCall) -> Iterator[Load]:
        """That day's files are unknown, so only a whole read in a skill's own folder counts."""
        if not (given := _path_shown_whole(call)):
            return
        path = paths.absolute(given, self._cwd, self._home)
        for key, texts in self._texts.items():
            skill = state.shown_of(key)
            is_in_a_folder = paths.is_skill_file(skill.location) and not paths.is_skill_file(path)
            inside = is_in_a_folder and paths.relative(path, paths.folder_of(skill.location))
            if inside and any(mentions.names_file(text, inside) for text in texts):
                text = SkillFile(call.output, plain=True)
                self._note_text(key, text)
                yield Load(
                    key=state.key_for(paths.portable(path, self._cwd)),
                    name=f"{skill.name}/{inside}",
                    location=path,
                    kind="file",
                    by=source.by,
                    owners=[key],
                    file=text.fingerprint,
                )
                return


def _path_shown_whole(call: ToolCall) -> str | None:
    if call.is_nested or call.failed or not call.output.strip():
        return None
    if call.tool == "read":
        return call.path if call.is_uncut_read else None
    # The words are `cat`, the path, and the whole command.
    return words[1] if _is_plain_cat(call) and len(words := call.words) == 3 else None


def _paths_read(call: ToolCall) -> list[str]:
    if call.tool == "read":
        # A script may read a skill, and show the model none of it.
        is_shown = not call.is_nested or "description:" in call.output
        return [call.path] if call.path and is_shown else []
    # `ls` and `grep -l` name the file too, but do not print its frontmatter.
    if not call.has_frontmatter:
        return []
    return [word for word in call.words if word.endswith(".md") and "*" not in word][:1]


def _glance(call: ToolCall, key: str, shown: SkillFile, earlier: tuple[int, ...]) -> Glance | None:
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
    return Glance(key=key, lines=lines)


def _is_plain_cat(call: ToolCall) -> bool:
    command = str(call.arguments.get("command"))
    return command.startswith("cat ") and "|" not in command
