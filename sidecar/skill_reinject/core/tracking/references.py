"""Whether a file that the model used is a reference of a skill (SPEC.md, "References").

The question is asked of the file that a call showed. Nothing is parsed out of a skill beforehand,
since authors seldom write a whole path.
"""

from collections.abc import Iterator

from .. import mentions, paths
from ..file_text import FileText
from .item import UNREGISTERED, Item
from .item_index import ItemIndex
from .registry import Registry


def owners_of(path: str, file: FileText, index: ItemIndex, registry: Registry) -> list[Item]:
    """Returns the skills of which this file is a reference."""
    above = dict(index.skills_above(path))
    owners = [skill for skill, inside in above.items() if _holds(skill, inside, file, index)]
    for skill in index.skills_that_say(paths.last_part(path)):
        if skill not in above and _leads_to(skill, path, registry):
            owners.append(skill)
    return list(filter(_may_name_files, owners))


def skills_that_send_to(name: str, location: str, index: ItemIndex) -> list[Item]:
    """Returns the skills that send the model to this registered skill."""
    folder = paths.short_name(location)
    ways = (f"/skill:{name}", f"{folder}/{paths.SKILL_FILE}")
    senders = []
    for skill in dict.fromkeys(index.skills_that_say(name) + index.skills_that_say(folder)):
        if skill.location == location or not _may_name_files(skill):
            continue
        if any(mentions.has_word(_text_of(skill), way) for way in ways):
            senders.append(skill)
    return senders


def reference_name(path: str, skill_name: str, skill_location: str) -> str:
    inside = paths.relative(path, paths.folder_of(skill_location))
    return f"{skill_name}/{inside or paths.last_part(path)}"


def _may_name_files(skill: Item) -> bool:
    """Whether a skill may have references.

    Neither a skill that is not installed nor a pasted block may lead us to other files.
    """
    if not skill.is_vouched_for or skill.is_for_the_user_only:
        return False
    return skill.problem in (None, UNREGISTERED)


def _text_of(item: Item) -> str:
    return item.file.searchable if isinstance(item.file, FileText) else ""


def _holds(skill: Item, inside: str, file: FileText, index: ItemIndex) -> bool:
    """Whether a file in the skill's own folder is its reference."""
    if file.changed_at > skill.state.first_time:
        return False  # It is newer than the skill's load, so it may be fetched data.
    texts = map(_text_of, [skill, *index.references_of(skill)])
    return any(mentions.names_file(text, inside) for text in texts)


def _leads_to(skill: Item, path: str, registry: Registry) -> bool:
    """Whether the skill gives a path to this file, which is outside its folder.

    A bare name is too common to go by, as README.md shows.
    """
    text, host = _text_of(skill), registry.host
    for base, inside in _seen_from(skill, path, registry):
        starts = mentions.starts_of_path(text, inside)
        if "/" in inside and starts:
            return True
        # Beside the skill a name will do, if something leads it there, as in ../memo.md.
        is_beside_the_skill = base not in (host.cwd, host.home)
        if is_beside_the_skill and starts - {"", "./"}:
            return True
    return False


def _seen_from(skill: Item, path: str, registry: Registry) -> Iterator[tuple[str, str]]:
    """Yields each folder from which a skill's path may start, and this file's path from there."""
    real, host = registry.files.real_path, registry.host
    bases = [*paths.folders_above(skill.location), *paths.folders_above(real(skill.location))]
    for base in dict.fromkeys([*bases, host.cwd, host.home]):
        for spelled in dict.fromkeys([path, real(path)]):
            if inside := paths.relative(spelled, base):
                yield base, inside
