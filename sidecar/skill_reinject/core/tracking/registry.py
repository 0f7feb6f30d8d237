"""What Pi and the disk offer now: the registered skills, and the files that paths lead to."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property

from ...protocol import Host, RegisteredSkill
from ...settings import Settings
from ...stored import Kind
from .. import paths
from ..file_text import FileText
from ..mentions import skill_files_named_in
from ..patterns import Pattern
from ..services import Files, Services, Unreadable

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
        locations = []
        for word in sorted(self._by_first_word.keys() & _WORD.findall(text)):
            locations += [location for name, location in self._by_first_word[word] if name in text]
        return list(dict.fromkeys(locations))


def offered_skills(host: Host, files: Files) -> list[RegisteredSkill]:
    """Returns Pi's own skills, and then those whose full path the system prompt gives.

    A subagent gets its skills in the second way.
    """
    skills = {skill.location: skill for skill in host.skills}
    for given in skill_files_named_in(f"{host.system_prompt}\n{host.system_messages or ''}"):
        if not (paths.is_absolute(given) or given.startswith("~/")):
            continue
        path = paths.absolute(given, host.cwd, host.home)
        if path not in skills and isinstance(file := files.read(path, "skill"), FileText):
            skills[path] = RegisteredSkill(name=file.name_at(path), location=path)
    return list(skills.values())


class Catalogue:
    """Indexes that last until the list of skills changes."""

    def __init__(self, skills: list[RegisteredSkill]) -> None:
        self.skills = skills
        self.by_location = {skill.location: skill for skill in skills}
        # Reversed, so that the first of two namesakes wins, as in Pi.
        self.by_name = {skill.name: skill for skill in reversed(skills)}
        self.names = NameIndex()
        for skill in skills:
            for name in {skill.name, paths.short_name(skill.location)}:
                self.names.add(name, skill.location)


class Registry:
    """Lives for one event, so a file or a link that is changed later is seen."""

    def __init__(
        self,
        host: Host,
        services: Services,
        catalogue: Catalogue,
        settings: Settings,
        has_filters: bool,
    ) -> None:
        self.host = host
        self.skills = catalogue.skills
        self.settings = settings
        # Whether a result may differ from its file, even if `bypassFilters` is set.
        self.has_filters = has_filters
        self.services = services
        self.files = services.files
        self.pinned = list(map(self.pattern, settings.pinned))
        self.excluded = list(map(self.pattern, settings.exclude))
        self._catalogue = catalogue

    # Paths and files.

    def absolute(self, location: str) -> str:
        return paths.absolute(location, self.host.cwd, self.host.home)

    def resolve(self, typed: str) -> str:
        """Returns the file that the path spells, or if there is none, one that it may mean."""
        as_spelled, *others = map(self.absolute, paths.spellings(typed))
        if not others:
            return as_spelled
        return next(filter(self.files.exists, [as_spelled, *others]), as_spelled)

    def identity(self, path: str) -> Hashable:
        return self.files.identity(path)

    def content(self, path: str, kind: Kind) -> FileText | Unreadable:
        return self.files.read(path, kind)

    def readable(self, path: str, kind: Kind) -> FileText | None:
        content = self.files.read(path, kind)
        return content if isinstance(content, FileText) else None

    def pattern(self, typed: str) -> Pattern:
        return Pattern(typed, self.resolve(typed), self.files)

    @property
    def has_pinned_paths(self) -> bool:
        return any(pattern.is_a_path for pattern in self.pinned)

    def is_pinned_by_path(self, path: str) -> bool:
        """Whether the setting `pinned` reaches this file, which is no skill."""
        if not any(pattern.matches([], path) for pattern in self.pinned):
            return False
        if paths.is_skill_file(path):
            return False  # A glob must never pin a skill that is not installed.
        # A project's settings must not reach a private file, even through a link.
        real_path, cwd = self.files.real_path, self.host.cwd
        return bool(paths.relative(path, cwd) and paths.relative(real_path(path), real_path(cwd)))

    # Registered skills.

    def at(self, path: str) -> RegisteredSkill | None:
        exact = self._catalogue.by_location.get(path)
        return exact or self._by_identity.get(self.files.identity(path))

    def may_be_a_skill(self, path: str) -> bool:
        """Whether the path may lead to a skill. A link to one can have any name."""
        return path.lower().endswith(".md") or self.files.is_link(path)

    def named(self, name: str) -> RegisteredSkill | None:
        return self._catalogue.by_name.get(name)

    def mentioned_in(self, text: str) -> list[RegisteredSkill]:
        locations = self._catalogue.names.mentioned_in(text)
        return [self._catalogue.by_location[location] for location in locations]

    def quoted_in(self, text: str, hint: str = "") -> list[RegisteredSkill]:
        """Returns the skills whose whole body the text holds, in the order of the text.

        Where one body is part of another, only the larger counts. Of two equal ones, the skill that
        the hint or the text names is meant.
        """
        candidates = [(skill, file) for skill, file in self._with_files if file.body in text]
        if len(candidates) > 1:
            named = self.mentioned_in(f"{hint} {text}")
            candidates.sort(key=lambda pair: (-len(pair[1].body), pair[0] not in named))
        found, rest = {}, text
        for skill, file in candidates:
            self.services.monitor.still_working()
            if file.is_in(rest):
                rest = rest.replace(file.body, "\n")
                found[skill] = text.find(file.body)
        return sorted(found, key=lambda skill: found[skill])

    @cached_property
    def _with_files(self) -> list[tuple[RegisteredSkill, FileText]]:
        files = ((skill, self.readable(skill.location, "skill")) for skill in self.skills)
        return [(skill, file) for skill, file in files if file]

    @cached_property
    def _by_identity(self) -> dict[Hashable, RegisteredSkill]:
        return {self.files.identity(skill.location): skill for skill in reversed(self.skills)}
