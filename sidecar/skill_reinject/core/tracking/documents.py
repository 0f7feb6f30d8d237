"""Why a document that the model used may be kept: a skill names it, or it is the plan.

The question is asked of the file that a call showed. Nothing is parsed out of a skill beforehand,
since authors seldom write a whole path (SPEC.md, "References" and "The plan").
"""

from collections.abc import Iterator

from ...stored import PlanClaim
from .. import mentions, paths
from ..skill_format import SkillFile
from .item import UNREGISTERED, Item
from .item_index import ItemIndex
from .registry import Registry
from .runs import Runs


def owners_of(path: str, file: SkillFile, known: ItemIndex, registry: Registry) -> list[Item]:
    """The skills of which this document is a reference."""
    above = dict(known.skills_above(path))
    owners = [skill for skill, inside in above.items() if _holds(skill, inside, file, known)]
    for skill in known.skills_that_say(paths.last_part(path)):
        if skill not in above and _leads_to(skill, path, registry):
            owners.append(skill)
    return list(filter(_may_name_files, owners))


def skills_that_send_to(name: str, location: str, known: ItemIndex) -> list[Item]:
    """The skills that send the model to this registered skill."""
    folder = paths.short_name(location)
    return [
        skill
        for skill in dict.fromkeys(known.skills_that_say(name) + known.skills_that_say(folder))
        if skill.location != location and _may_name_files(skill)
        if mentions.has_word(_text_of(skill), f"/skill:{name}")
        or mentions.has_word(_text_of(skill), f"{folder}/{paths.SKILL_FILE}")
    ]


def plan_claim(
    path: str, file: SkillFile, how: str, runs: Runs, registry: Registry
) -> PlanClaim | None:
    """`how` is what the model did: read, written or edited."""
    if not (paths.is_markdown(path) and file.boxes.open) or paths.is_skill_file(path):
        return None
    inside = paths.relative(path, registry.host.cwd)
    if not (inside and registry.is_in_the_project(path)):
        return None
    if how == "written" or _is_named_by_the_user(path, inside, runs, registry):
        return "own"
    return "edited" if how == "edited" else None


def _is_named_by_the_user(path: str, inside: str, runs: Runs, registry: Registry) -> bool:
    """A worktree's copy goes by the same path. A bare name means the project's own file first."""
    *folders, name = inside.split("/")
    tails = ["/".join([*folders[start:], name]) for start in range(len(folders))]
    if not folders or not registry.files.exists(registry.absolute(f"./{name}")):
        tails.append(name)
    said = "\n".join(runs.named_files)
    return any(mentions.starts_of_path(said, tail) for tail in [path, *tails])


def _may_name_files(skill: Item) -> bool:
    """A stranger's file must not lead us to other files, and neither must a pasted block."""
    is_a_skill = skill.problem in (None, UNREGISTERED)
    return skill.trusted and is_a_skill and not skill.is_for_the_user_only


def _text_of(item: Item) -> str:
    return item.file.searchable if isinstance(item.file, SkillFile) else ""


def _holds(skill: Item, inside: str, file: SkillFile, known: ItemIndex) -> bool:
    """For a file in the skill's own folder. One that is newer than the load may be fetched data."""
    if file.changed_at > (skill.shown.first_time or skill.wishes.pin_time):
        return False
    texts = map(_text_of, [skill, *known.references_of(skill)])
    return any(mentions.names_file(text, inside) for text in texts)


def _leads_to(skill: Item, path: str, registry: Registry) -> bool:
    """For a file anywhere else. A bare name is too common to go by, as README.md shows."""
    text, host = _text_of(skill), registry.host
    for base, inside in _seen_from(skill, path, registry):
        starts = mentions.starts_of_path(text, inside)
        is_beside_the_skill = base not in (host.cwd, host.home)
        if "/" in inside and starts:
            return True
        if is_beside_the_skill and starts - {"", "./"}:
            return True
    return False


def _seen_from(skill: Item, path: str, registry: Registry) -> Iterator[tuple[str, str]]:
    """Each folder from which a skill's path may start, with this file's path from there."""
    real, host = registry.files.real_path, registry.host
    bases = [*paths.folders_above(skill.location), *paths.folders_above(real(skill.location))]
    for base in dict.fromkeys([*bases, host.cwd, host.home]):
        for spelled in dict.fromkeys([path, real(path)]):
            if inside := paths.relative(spelled, base):
                yield base, inside
