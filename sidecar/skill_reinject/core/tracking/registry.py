"""The skills that Pi has registered now, found by path, by name or by their text."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property

from ...protocol import Host, RegisteredSkill
from ..machine import Files, Machine
from ..paths import absolute, short_name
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


class Catalogue:
    """Lasts while Pi's list of skills does. It only narrows a search: the files have the say."""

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

    def __init__(self, host: Host, machine: Machine, catalogue: Catalogue) -> None:
        self.host = host
        self.machine = machine
        self.files = machine.files
        self._catalogue = catalogue

    def resolve(self, path: str) -> str:
        return absolute(path, self.host.cwd, self.host.home)

    def file(self, location: str) -> SkillFile | None:
        file = self.files.skill_file(location)
        return file if isinstance(file, SkillFile) else None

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
        return {self.files.identity(skill.location): skill for skill in self.host.skills}
