"""Combine the ledger with today's disk, registry and settings."""

from collections.abc import Hashable

from ...protocol import RegisteredSkill
from ...settings import Settings
from ..paths import absolute, folder_of, is_absolute, relative
from ..patterns import matches
from ..skill_format import SkillFile
from .ledger import Ledger
from .lifecycle import Tracked
from .registry import Registry
from .skill import Skill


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
