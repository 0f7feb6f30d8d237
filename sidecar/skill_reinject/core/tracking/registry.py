"""The skills that Pi has registered now, found by path, by name or by their text."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property

from ...protocol import Host, RegisteredSkill
from ...settings import Settings
from ...stored import Kind
from ..mentions import skill_files_named_in
from ..paths import absolute, is_absolute, is_skill_file, relative, short_name, spellings
from ..patterns import is_a_path, matches_path
from ..services import Files, Services, Unreadable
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

    def __init__(self, skills: list[RegisteredSkill]) -> None:
        self.skills = skills
        self.by_location = {skill.location: skill for skill in skills}
        self.by_name = {skill.name: skill for skill in reversed(skills)}
        self.names = NameIndex(
            (name, skill.location)
            for skill in skills
            for name in {skill.name, short_name(skill.location)}
        )
        self._indexed: dict[str, str] = {}
        self._index = TextIndex(self._indexed)

    def index_of(self, bodies: dict[str, str]) -> TextIndex[str]:
        """It is built again when a skill has been edited."""
        if bodies != self._indexed:
            self._indexed, self._index = bodies, TextIndex(bodies)
        return self._index


class Registry:
    """Lives for one event, so a file or a link that is changed later is seen."""

    def __init__(
        self,
        host: Host,
        services: Services,
        catalogue: Catalogue,
        settings: Settings,
        can_filter: bool,
    ) -> None:
        self.host = host
        self.skills = catalogue.skills
        self.settings = settings
        # Whether another extension can change what the model reads.
        self.can_filter = can_filter
        self.services = services
        self.files = services.files
        self._catalogue = catalogue
        given = (self.resolve(pattern) for pattern in settings.pinned if is_a_path(pattern))
        self.pinned_paths = [inside for path in given if (inside := relative(path, host.cwd))]

    def absolute(self, location: str) -> str:
        return absolute(location, self.host.cwd, self.host.home)

    def resolve(self, typed: str) -> str:
        """A path means the file that it spells. Only if there is none may it mean another."""
        spelled, *others = map(self.absolute, spellings(typed))
        return next(filter(self.files.exists, [spelled, *others]), spelled) if others else spelled

    def identity(self, path: str) -> Hashable:
        return self.files.identity(path)

    def content(self, path: str, kind: Kind) -> SkillFile | Unreadable:
        return self.files.skill_file(path) if kind == "skill" else self.files.text_file(path)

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
        # A path that exists is no glob, whatever brackets it has.
        globs = (p for p in self.pinned_paths if not self.files.exists(self.absolute(f"./{p}")))
        if inside not in self.pinned_paths and not any(matches_path(inside, p) for p in globs):
            return False
        return self.is_in_the_project(path)

    def has_open_box(self, path: str) -> bool:
        file = self.text(path)
        return bool(file and file.boxes.open)

    def is_in_the_project(self, path: str) -> bool:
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

    def may_be_a_skill(self, path: str) -> bool:
        """A link to a skill can have any name."""
        return path.lower().endswith(".md") or self.files.is_link(path)

    def named(self, name: str) -> RegisteredSkill | None:
        return self._catalogue.by_name.get(name)

    def mentioned_in(self, text: str) -> list[RegisteredSkill]:
        return [self._catalogue.by_location[p] for p in self._catalogue.names.mentioned_in(text)]

    def maybe_quoted_in(self, text: str) -> list[RegisteredSkill]:
        return [self._catalogue.by_location[p] for p in self._bodies.candidates(text)]

    @cached_property
    def _bodies(self) -> TextIndex[str]:
        files = {location: self.file(location) for location in self._catalogue.by_location}
        return self._catalogue.index_of({path: file.body for path, file in files.items() if file})

    @cached_property
    def _by_identity(self) -> dict[Hashable, RegisteredSkill]:
        return {self.files.identity(skill.location): skill for skill in reversed(self.skills)}
