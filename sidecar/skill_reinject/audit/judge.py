"""Judge a read that none of our entries covers. That day's registry is unknown, so go by name."""

import os.path
from pathlib import Path

from ..core.skill_format import SkillFile
from ..core.tracking.fold import ToolCall
from ..core.tracking.ledger import Ledger
from ..core.tracking.reads import read_path, use_of, words_of
from ..core.tracking.registry import SKILL_FILE, absolute
from ..protocol import RegisteredSkill
from ..stored import Read


class NameJudge:
    def __init__(self, cwd: str) -> None:
        self._cwd = cwd
        self._home = str(Path.home())

    def __call__(self, ledger: Ledger, source: str, calls: list[ToolCall]) -> Read | None:
        uses = []
        for call in calls:
            if not any(type(value) is str and ".md" in value for value in call.arguments.values()):
                continue
            known = {skill.location: skill.name for skill in ledger.skills}
            for given in _paths_read(call):
                path = absolute(given, self._cwd, self._home)
                if path in known or os.path.basename(path) == SKILL_FILE:
                    shown = SkillFile(call.output or "")
                    skill = RegisteredSkill(
                        name=known.get(path) or shown.name_at(path), location=path
                    )
                    whole = call.tool != "read" and _is_plain_cat(call)
                    uses.append(use_of(skill, True, shown if whole else None, calls))
        return Read(source=source, skills=uses) if uses else None


def _paths_read(call: ToolCall) -> list[str]:
    if (path := read_path(call)) is not None:
        return [path]
    # `ls` and `grep -l` name the file too, but do not print its frontmatter.
    if call.tool == "read" or not (call.output or "").removeprefix("\ufeff").startswith("---"):
        return []
    return [word for word in words_of(call) if word.endswith(".md")][:1]


def _is_plain_cat(call: ToolCall) -> bool:
    command = str(call.arguments.get("command"))
    return command.startswith("cat ") and "|" not in command
