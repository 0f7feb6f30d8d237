"""Hold the ledger against today's disk, registry and settings."""

import os.path
from fnmatch import fnmatchcase
from typing import NamedTuple
from unicodedata import normalize

from ...settings import Settings
from ..files import Unreadable
from ..skill_format import SkillFile
from .ledger import Ledger, Tracked
from .registry import Registry


class Skill(NamedTuple):
    """One file, however many paths the session reached it by."""

    name: str
    location: str
    file: SkillFile | Unreadable
    registered: bool
    # One for each path, the most recently used first.
    records: tuple[Tracked, ...]
    pinned: bool
    excluded: bool

    @property
    def latest(self) -> Tracked:
        return self.records[0]

    @property
    def tracked_as(self) -> list[str]:
        return [record.location for record in self.records]

    @property
    def trusted(self) -> bool:
        """Only the pin command vouches for a stranger's file, which chose its own name."""
        return any(record.verified or record.pin for record in self.records)

    @property
    def changed(self) -> bool:
        loaded = self.latest.body
        return isinstance(self.file, SkillFile) and loaded not in (None, self.file.fingerprint)

    @property
    def references(self) -> list[str]:
        """Under today's folder, in case the skill has moved."""
        folder = os.path.dirname(self.location)
        paths = (
            folder + path.removeprefix(os.path.dirname(record.location))
            for record in self.records
            for path in record.references
        )
        return list(dict.fromkeys(paths))


def resolve_skills(ledger: Ledger, registry: Registry, settings: Settings) -> list[Skill]:
    """The tracked skills, the most recently used first."""
    skills: dict[str, Skill] = {}
    for record in reversed(ledger.skills):
        if record.only_by_tool and not settings.track_read_paths:
            continue
        skill = _locate(record, registry)
        identity = registry.files.real_path(skill.location)
        first = skills.get(identity)
        skills[identity] = first._replace(records=(*first.records, record)) if first else skill
    return [_with_preferences(skill, settings) for skill in skills.values()]


def _locate(record: Tracked, registry: Registry) -> Skill:
    location = record.location
    if not os.path.isabs(location):
        location = registry.resolve(location)
    file = registry.files.skill_file(location)
    registered = registry.at(location)
    if isinstance(file, Unreadable) and file.missing and record.verified:
        registered = registry.named(record.name)
        if registered:
            file = registry.files.skill_file(registered.location)
    name, location = (
        (registered.name, registered.location) if registered else (record.name, location)
    )
    return Skill(name, location, file, bool(registered), (record,), pinned=False, excluded=False)


def _with_preferences(skill: Skill, settings: Settings) -> Skill:
    """The user's command wins over the user's settings, which win over the skill's author."""

    def listed(patterns: list[str]) -> bool:
        return any(
            fnmatchcase(normalize("NFC", skill.name), normalize("NFC", pattern))
            for pattern in patterns
        )

    pin = next((record.pin for record in skill.records if record.pin is not None), None)
    if pin:
        return skill._replace(pinned=True)
    if listed(settings.exclude):
        return skill._replace(excluded=True)
    if not skill.trusted:
        return skill
    if listed(settings.pinned):
        return skill._replace(pinned=pin is None)
    wish = skill.file.authors_wish if isinstance(skill.file, SkillFile) else None
    return skill._replace(pinned=wish == "always" and pin is None, excluded=wish == "never")
