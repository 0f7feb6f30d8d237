"""Detect loads in an entry that no finding covers. That day's files are unknown, so go by name."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..core import mentions, paths
from ..core.file_text import FileText
from ..core.tracking.calls import ToolCall
from ..core.tracking.coverage import USE_LINES, USE_SHARE
from ..core.tracking.references import reference_name
from ..core.tracking.replay import BlockDetector, MessageText, Source
from ..core.tracking.state import SessionState
from ..stored import Load, Read

_PROSE_ENDING = re.compile("|".join(map(re.escape, paths.PROSE_ENDINGS)), re.IGNORECASE)
# The two ways in which `read` says how much of a file it has left out.
_LINES_LEFT = re.compile(r"\[(\d{1,9}) more lines in file")
_LINES_IN_ALL = re.compile(r"\[Showing lines \d{1,9}-\d{1,9} of (\d{1,9})")
_EXCERPTING_COMMAND = re.compile(r"\b(head|sed|awk|grep)\b")


class NameDetector:
    def __init__(self, cwd: str) -> None:
        # The ids of the entries in which it found something.
        self.sources: set[str] = set()
        # By a skill's key: its text and its references', as the session shows them.
        self._texts: dict[str, set[str]] = {}
        self._cwd = cwd
        self._home = str(Path.home())

    def in_message(self, state: SessionState, source: Source, message: MessageText) -> Read | None:
        read = BlockDetector().in_message(state, source, message)
        if not read:
            return None
        self.sources.add(source.id)
        bodies = {block.location: block.body for block in message.blocks}
        for load in read.loads:
            self._note_text(load.key, FileText(bodies[load.location], "file"))
        return read

    def in_result(self, state: SessionState, source: Source, calls: list[ToolCall]) -> Read | None:
        loads: list[Load] = []
        for call in calls:
            if _names_prose(call):
                loads += self._references(state, source, call)
                loads += self._skills(state, source, call)
        if not loads:
            return None
        self.sources.add(source.id)
        return Read(source=source.id, loads=loads)

    def _note_text(self, key: str, text: FileText) -> None:
        self._texts.setdefault(key, set()).add(text.searchable)

    def _skills(self, state: SessionState, source: Source, call: ToolCall) -> Iterator[Load]:
        if not (given := _path_read(call)):
            return
        path = paths.absolute(given.removeprefix("@"), self._cwd, self._home)
        shown = FileText(call.output)
        key = state.key_for(path, shown.name_at(path))
        known = state.file_state(key)
        is_a_skill = known.kind == "skill" if known.location else paths.is_skill_file(path)
        if not is_a_skill or _is_a_glance(call, shown):
            return
        self._note_text(key, shown)
        is_whole = call.is_uncut_read or _is_plain_cat(call)
        yield Load(
            key=key,
            name=known.name or shown.name_at(path),
            location=path,
            by=source.by,
            # Where the extension has seen this file, its finding stands.
            registered=known.registered or not known.location,
            form="whole" if is_whole else "part",
            file_digest=shown.digest if is_whole else "",
            size=shown.size if is_whole else _estimated_size(call, shown),
        )

    def _references(self, state: SessionState, source: Source, call: ToolCall) -> Iterator[Load]:
        """Only a whole read in a skill's own folder counts."""
        if not (given := _path_shown_whole(call)):
            return
        path = paths.absolute(given, self._cwd, self._home)
        if paths.is_skill_file(path):
            return
        for key, texts in self._texts.items():
            skill = state.file_state(key)
            if not paths.is_skill_file(skill.location):
                continue
            inside = paths.relative(path, paths.folder_of(skill.location))
            if inside and any(mentions.names_file(text, inside) for text in texts):
                text = FileText(call.output, "file")
                self._note_text(key, text)
                yield Load(
                    key=state.key_for(paths.portable(path, self._cwd)),
                    name=reference_name(path, skill.name, skill.location),
                    location=path,
                    kind="file",
                    by=source.by,
                    owners=[key],
                    file_digest=text.digest,
                    size=text.size,
                )
                return


def _names_prose(call: ToolCall) -> bool:
    for value in call.arguments.values():
        if type(value) is str and _PROSE_ENDING.search(value):
            return True
    return False


def _path_shown_whole(call: ToolCall) -> str | None:
    if call.is_nested or call.failed or not call.output.strip():
        return None
    if call.tool == "read":
        return call.path if call.is_uncut_read else None
    # The words are `cat`, the path, and the whole command.
    words = call.words
    return words[1] if _is_plain_cat(call) and len(words) == 3 else None


def _path_read(call: ToolCall) -> str | None:
    if call.tool == "read":
        # A script may read a skill, and show the model none of it.
        is_shown = not call.is_nested or "description:" in call.output
        return call.path if is_shown else None
    # `ls` and `grep -l` name the file too, but do not print its frontmatter.
    if not call.output.removeprefix("\ufeff").startswith("---"):
        return None
    return next((word for word in call.words if word.endswith(".md") and "*" not in word), None)


def _lines_shown_and_in_all(call: ToolCall, shown: FileText) -> tuple[int, int | None]:
    """The file's length is known only if `read` says it."""
    count, end = shown.body.count("\n") + 1, shown.body[-200:]
    # Pi's remark about the rest takes two lines.
    if in_all := _LINES_IN_ALL.search(end):
        return count - 2, int(in_all[1])
    if left := _LINES_LEFT.search(end):
        offset = call.arguments.get("offset")
        skipped = offset if type(offset) is int else 1
        return count - 2, skipped + count - 2 + int(left[1])
    return count, None


def _is_a_glance(call: ToolCall, shown: FileText) -> bool:
    lines, in_all = _lines_shown_and_in_all(call, shown)
    if lines >= USE_LINES:
        return False
    if in_all is not None:
        return lines < USE_SHARE * in_all
    return bool(_EXCERPTING_COMMAND.search(str(call.arguments.get("command", ""))))


def _estimated_size(call: ToolCall, shown: FileText) -> int:
    """Of the whole file, if its other lines are like those that were shown."""
    lines, in_all = _lines_shown_and_in_all(call, shown)
    return shown.size * in_all // lines if in_all and lines > 0 else shown.size


def _is_plain_cat(call: ToolCall) -> bool:
    command = str(call.arguments.get("command"))
    return command.startswith("cat ") and "|" not in command
