"""Hold the ledger against today's disk, registry and settings."""

from collections.abc import Hashable
from fnmatch import fnmatchcase
from typing import NamedTuple
from unicodedata import normalize

from ...protocol import RegisteredSkill
from ...settings import Settings
from ..machine import Unreadable
from ..paths import folder_of, is_absolute
from ..skill_format import SkillFile
from .ledger import Ledger
from .lifecycle import Obstacle, Tracked, obstacle
from .registry import Registry


class Skill(NamedTuple):
    """One file, however many paths the session reached it by."""

    name: str
    location: str
    file: SkillFile | Unreadable
    registered: bool
    # One for each path, the most recently used first.
    records: tuple[Tracked, ...]
    pinned: bool = False
    excluded: bool = False
    finished: bool = False

    @property
    def latest(self) -> Tracked:
        return self.records[0]

    @property
    def tracked_as(self) -> list[str]:
        return [record.location for record in self.records]

    @property
    def trusted(self) -> bool:
        """Only Pi's registry or the pin command vouches for a file that was only read."""
        return self.registered or any(record.is_trusted for record in self.records)

    @property
    def by_user(self) -> bool:
        return any(record.by_user for record in self.records)

    @property
    def is_for_the_user_only(self) -> bool:
        """Its author keeps it from the model, and the user has not asked for it."""
        if self.by_user or self.pinned or not isinstance(self.file, SkillFile):
            return False
        return self.file.is_for_the_user_only

    @property
    def obstacle(self) -> Obstacle | None:
        return obstacle(
            trusted=self.trusted,
            user_only=self.is_for_the_user_only,
            excluded=self.excluded,
            finished=self.finished,
        )

    @property
    def text(self) -> SkillFile | None:
        """What a restore would hold: the file, or what a loader made of this version of it."""
        if not isinstance(self.file, SkillFile):
            return None
        filled = self.latest.filled
        if filled and filled.source == self.file.fingerprint:
            return SkillFile(filled.text, plain=True)
        return self.file

    @property
    def changed(self) -> bool:
        loaded = self.latest.body
        if not isinstance(self.file, SkillFile) or loaded in (None, self.file.fingerprint):
            return False
        return self.text is None or loaded != self.text.fingerprint

    @property
    def references(self) -> list[str]:
        """Under today's folder, in case the skill has moved."""
        folder = folder_of(self.location)
        paths = (
            folder + path.removeprefix(folder_of(record.location))
            for record in self.records
            for path in record.references
        )
        return list(dict.fromkeys(paths))


def resolve_skills(ledger: Ledger, registry: Registry, settings: Settings) -> list[Skill]:
    """The tracked skills, the most recently used first."""
    skills: dict[Hashable, Skill] = {}
    for record in reversed(list(ledger.skills.values())):
        if record.only_by_tool and not settings.track_read_paths:
            continue
        skill = _locate(record, registry)
        identity = registry.files.identity(skill.location)
        first = skills.get(identity)
        skills[identity] = first._replace(records=(*first.records, record)) if first else skill
    return [_with_verdict(_with_preferences(s, settings), settings) for s in skills.values()]


def matches(name: str, pattern: str) -> bool:
    return fnmatchcase(normalize("NFC", name), normalize("NFC", pattern))


def _locate(record: Tracked, registry: Registry) -> Skill:
    name, location = record.name, record.location
    if record.plain:
        return Skill(name, location, registry.files.text_file(location), False, (record,))
    if not is_absolute(location):
        location = registry.resolve(location)
    registered = registry.at(location) or _successor(record, location, registry)
    if registered:
        name, location = registered.name, registered.location
    return Skill(name, location, registry.files.skill_file(location), bool(registered), (record,))


def _successor(record: Tracked, location: str, registry: Registry) -> RegisteredSkill | None:
    """One name, one text. But a stranger's file chose its own name, so nothing takes its place."""
    namesake = registry.named(record.name) if record.verified else None
    if namesake and not registry.file(namesake.location) and registry.file(location):
        return None  # Pi's list is out of date.
    return namesake


def _with_preferences(skill: Skill, settings: Settings) -> Skill:
    """The user's command wins over the user's settings, which win over the skill's author."""

    def listed(patterns: list[str]) -> bool:
        return any(matches(skill.name, pattern) for pattern in patterns)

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


def _with_verdict(skill: Skill, settings: Settings) -> Skill:
    """Text in the conversation can sway a summariser, so its say is limited."""
    if not skill.latest.judged_finished or skill.pinned or skill.excluded:
        return skill
    whose = settings.retire_finished
    return skill._replace(finished=whose == "all" or (whose == "read" and not skill.by_user))
