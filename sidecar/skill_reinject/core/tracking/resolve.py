"""Combine the ledger with today's disk, registry and settings."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple, get_args

from ...protocol import RegisteredSkill
from ...settings import Settings
from ...stored import Kind
from ..machine import Unreadable
from ..paths import absolute, folder_of, is_absolute, relative
from ..patterns import matches
from ..skill_format import SkillFile
from ..text import counted
from .ledger import Ledger
from .lifecycle import Obstacle, Tracked, obstacle
from .registry import Registry


class Skill(NamedTuple):
    """A skill, a pinned file or a reference: one file, however many paths led to it."""

    name: str
    location: str
    file: SkillFile | Unreadable
    registered: bool
    # One for each path, the most recently used first.
    records: tuple[Tracked, ...]
    pinned: bool = False
    excluded: bool = False
    finished: bool = False
    # For a reference, the skills that name it.
    owners: tuple["Skill", ...] = ()

    @property
    def kind(self) -> Kind:
        return self.latest.kind

    @property
    def latest(self) -> Tracked:
        return self.records[0]

    @property
    def tracked_as(self) -> list[str]:
        return [record.location for record in self.records]

    @property
    def trusted(self) -> bool:
        """A file that was only read is trusted once Pi registers it or the user pins it."""
        return (
            self.registered
            or self.kind == "file"
            or any(record.is_trusted for record in self.records)
        )

    @property
    def follows_a_pin(self) -> bool:
        """It comes back after any compaction, and in a handoff."""
        return self.pinned or any(owner.pinned for owner in self.owners)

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
    def listed_files(self) -> list[str]:
        """Under today's folder, in case the skill has moved."""
        folder = folder_of(self.location)
        paths = (
            folder + path.removeprefix(folder_of(record.location))
            for record in self.records
            for path in record.listed_files
        )
        return list(dict.fromkeys(paths))


def resolve_skills(ledger: Ledger, registry: Registry, settings: Settings) -> list[Skill]:
    """All that is tracked, the most recently used first, and references after the rest."""
    records = [
        record
        for record in reversed(list(ledger.skills.values()))
        if settings.track_read_paths or not record.only_by_tool
    ]
    found: dict[Hashable, Skill] = {}

    def add(item: Skill) -> None:
        identity = registry.files.identity(item.location)
        first = found.get(identity)
        found[identity] = first._replace(records=first.records + item.records) if first else item

    for record in records:
        if record.kind == "skill":
            add(locate_skill(record, registry))
        elif record.kind == "file" and (file := _locate_file(record, registry)):
            add(file)
    found = {
        key: _with_verdict(_with_preferences(s, settings), settings) for key, s in found.items()
    }
    by_path = {path: skill for skill in found.values() for path in skill.tracked_as}
    for record in records:
        owners = tuple(by_path[path] for path in record.owners if path in by_path)
        if record.kind == "reference" and (owners or record.pin):
            add(_locate_reference(record, owners, registry, settings))
    return list(found.values())


def locate_skill(record: Tracked, registry: Registry) -> Skill:
    name, location = record.name, record.location
    if not is_absolute(location):
        location = registry.resolve(location)
    registered = registry.at(location) or _successor(record, location, registry)
    if registered:
        name, location = registered.name, registered.location
    return Skill(name, location, registry.files.skill_file(location), bool(registered), (record,))


def _locate_file(record: Tracked, registry: Registry) -> Skill | None:
    """None once the setting that pinned it no longer does."""
    location = registry.resolve(record.location)
    # Earlier releases stored the full path, and the name as it was typed.
    if not registry.text(location) and registry.text(registry.resolve(record.name)):
        location = registry.resolve(record.name)
    if not (record.pin or registry.is_pinned_by_path(location)):
        return None
    file = registry.files.text_file(location)
    return Skill(record.name, location, file, False, (record,), pinned=True)


def _locate_reference(
    record: Tracked, owners: tuple[Skill, ...], registry: Registry, settings: Settings
) -> Skill:
    """It moves with its skill, and is restored while any skill that names it may be."""
    location = record.location
    for owner in owners:
        for known in owner.tracked_as:
            if inside := relative(record.location, folder_of(known)):
                location = absolute(f"./{inside}", folder_of(owner.location), registry.host.home)
    allowed = [o for o in owners if o.registered or not settings.require_registered]
    is_live = record.pin or any(not owner.obstacle for owner in allowed)
    is_finished = not is_live and any(owner.finished for owner in allowed)
    return Skill(
        record.name,
        location,
        registry.files.text_file(location),
        registered=False,
        records=(record,),
        pinned=bool(record.pin),
        excluded=not (is_live or is_finished),
        finished=is_finished,
        owners=owners,
    )


def _successor(record: Tracked, location: str, registry: Registry) -> RegisteredSkill | None:
    """The registered skill with this name. Not for an untrusted file, which can claim any name."""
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
        return skill._replace(pinned=False, excluded=True)
    if not skill.trusted or skill.kind == "file":
        return skill
    if listed(settings.pinned):
        return skill._replace(pinned=pin is None)
    wish = skill.file.authors_wish if isinstance(skill.file, SkillFile) else None
    return skill._replace(pinned=wish == "always" and pin is None, excluded=wish == "never")


def _with_verdict(skill: Skill, settings: Settings) -> Skill:
    """Text in the conversation can sway a summariser, so its verdict has limited effect."""
    if not skill.latest.judged_finished or skill.pinned or skill.excluded:
        return skill
    whose = settings.retire_finished
    return skill._replace(finished=whose == "all" or (whose == "read" and not skill.by_user))


def how_many(items: Iterable[Skill]) -> str:
    """Such as "2 skills and 1 reference"."""
    counts = Counter(item.kind for item in items)
    return " and ".join(counted(counts[kind], kind) for kind in get_args(Kind) if counts[kind])
