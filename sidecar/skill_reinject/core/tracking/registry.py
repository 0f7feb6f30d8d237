"""The skills that Pi has registered now, found by path, by name or by their text."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property

from ...protocol import Host, RegisteredSkill
from ..machine import Files, Machine
from ..mentions import skill_files_named_in
from ..paths import absolute, is_absolute, is_skill_file, relative, short_name
from ..patterns import is_a_path, matches_path
from ..skill_format import SkillFile
from ..text_index import TextIndex

_WORD = re.compile(r"[\w-]+")


class NameIndex:
    """Finds the locations whose name a text mentions, in any letter case."""

    def __init__(self, names: Iterable[tuple[str, str]] = ()) -> None:
        self._by_first_word: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, location in names:
            self.add(name, location)

    def add(self, name: str, location: str) -> None:
        if word := _WORD.search(name.lower()):
            self._by_first_word[word[0]].append((name.lower(), location))

    def mentioned_in(self, text: str) -> list[str]:
        text = text.lower()
        words = sorted(self._by_first_word.keys() & _WORD.findall(text))
        found = (pair for word in words for pair in self._by_first_word[word])
        return list(dict.fromkeys(location for name, location in found if name in text))


def offered_skills(host: Host, files: Files) -> list[RegisteredSkill]:
    """Pi's own, then those whose full path the system prompt gives, as it does for a subagent."""
    skills = {skill.location: skill for skill in host.skills}
    for given in skill_files_named_in(host.system_prompt):
        if not (is_absolute(given) or given.startswith("~/")):
            continue
        path = absolute(given, host.cwd, host.home)
        if path not in skills and isinstance(file := files.skill_file(path), SkillFile):
            skills[path] = RegisteredSkill(name=file.name_at(path), location=path)
    return list(skills.values())


class Catalogue:
    """Indexes that last until the list of skills changes. A match is then checked on disk."""

    def __init__(self, skills: list[RegisteredSkill], files: Files) -> None:
        self.skills = skills
        self.by_location = {skill.location: skill for skill in skills}
        self.by_name = {skill.name: skill for skill in reversed(skills)}
        self.names = NameIndex(
            (name, skill.location)
            for skill in skills
            for name in {skill.name, short_name(skill.location)}
        )
        self._files = files

    @cached_property
    def bodies(self) -> TextIndex[str]:
        files = {location: self._files.skill_file(location) for location in self.by_location}
        return TextIndex({p: file.body for p, file in files.items() if isinstance(file, SkillFile)})


class Registry:
    """Lives for one event, so a file or a link that is changed later is seen."""

    def __init__(
        self, host: Host, machine: Machine, catalogue: Catalogue, pinned: list[str]
    ) -> None:
        self.host = host
        self.skills = catalogue.skills
        patterns = (relative(self.resolve(given), host.cwd) for given in filter(is_a_path, pinned))
        self.pinned_paths = [pattern for pattern in patterns if pattern]
        self.machine = machine
        self.files = machine.files
        self._catalogue = catalogue

    def resolve(self, path: str) -> str:
        return absolute(path, self.host.cwd, self.host.home)

    def file(self, location: str) -> SkillFile | None:
        file = self.files.skill_file(location)
        return file if isinstance(file, SkillFile) else None

    def text(self, location: str) -> SkillFile | None:
        file = self.files.text_file(location)
        return file if isinstance(file, SkillFile) else None

    def is_pinned_by_path(self, path: str) -> bool:
        """Only inside the project, with links followed. A glob never makes a SKILL.md trusted."""
        inside = self.pinned_paths and relative(path, self.host.cwd)
        if not inside or is_skill_file(path):
            return False
        if not any(matches_path(inside, pattern) for pattern in self.pinned_paths):
            return False
        return bool(relative(self.files.real_path(path), self.files.real_path(self.host.cwd)))

    def with_text(self, file: SkillFile) -> RegisteredSkill | None:
        """The skill of which this file is an exact copy."""
        for skill in self.mentioned_in(file.frontmatter) + self.maybe_quoted_in(file.body):
            own = self.file(skill.location)
            if own and (own.frontmatter, own.body) == (file.frontmatter, file.body):
                return skill
        return None

    def at(self, path: str) -> RegisteredSkill | None:
        exact = self._catalogue.by_location.get(path)
        return exact or self._by_identity.get(self.files.identity(path))

    def named(self, name: str) -> RegisteredSkill | None:
        return self._catalogue.by_name.get(name)

    def mentioned_in(self, text: str) -> list[RegisteredSkill]:
        return [self._catalogue.by_location[p] for p in self._catalogue.names.mentioned_in(text)]

    def maybe_quoted_in(self, text: str) -> list[RegisteredSkill]:
        return [self._catalogue.by_location[p] for p in self._catalogue.bodies.candidates(text)]

    @cached_property
    def _by_identity(self) -> dict[Hashable, RegisteredSkill]:
        return {self.files.identity(skill.location): skill for skill in reversed(self.skills)}
