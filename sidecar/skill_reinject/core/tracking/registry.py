"""The skills that Pi has registered now, found by whatever path reaches them."""

import os.path
import re
from functools import cached_property
from urllib.parse import unquote, urlsplit

from ...protocol import Host, RegisteredSkill
from ..files import Files

SKILL_FILE = "SKILL.md"
_ODD_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


def absolute(path: str, cwd: str, home: str) -> str:
    """Resolve a path as Pi's tools do, without following links."""
    path = _ODD_SPACES.sub(" ", path).removeprefix("@")
    if path.startswith("file://"):
        path = unquote(urlsplit("file:" + path.removeprefix("file://")).path)
    elif path.startswith(("~/", "~" + os.sep)):
        path = os.path.join(home, path[2:])
    return os.path.normpath(os.path.join(cwd, path))


def short_name(location: str) -> str:
    """The one word of a skill's path that a command to read it must contain."""
    folder, file = os.path.split(location)
    return os.path.basename(folder) if file == SKILL_FILE else os.path.splitext(file)[0]


class Registry:
    """Lives for one event, so a link that is changed later is seen."""

    def __init__(self, host: Host, files: Files) -> None:
        self.host = host
        self.files = files

    def resolve(self, path: str) -> str:
        return absolute(path, self.host.cwd, self.host.home)

    def at(self, path: str) -> RegisteredSkill | None:
        exact = next((skill for skill in self.host.skills if skill.location == path), None)
        return exact or self._by_real_path.get(self.files.real_path(path))

    def named(self, name: str) -> RegisteredSkill | None:
        return next((skill for skill in self.host.skills if skill.name == name), None)

    @cached_property
    def _by_real_path(self) -> dict[str, RegisteredSkill]:
        return {self.files.real_path(skill.location): skill for skill in self.host.skills}
