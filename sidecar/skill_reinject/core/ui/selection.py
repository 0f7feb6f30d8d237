"""Find the skills and files that a command's names, globs and paths refer to."""

from collections.abc import Callable
from itertools import islice
from typing import TypeVar

from ...protocol import RegisteredSkill
from ...stored import Target
from ..paths import is_skill_file, parts, portable
from ..patterns import Pattern
from ..restoring.view import SessionView
from ..services import EMPTY, Unreadable
from ..text import printable
from ..tracking.item import Item

MAX_WORDS_IN_A_NAME = 12
# No budget holds more, so a glob that matches more is a mistake.
MAX_PINNED_BY_A_GLOB = 200

T = TypeVar("T")


class Unpinnable(Exception):
    """A phrase means something that cannot be pinned. The text says why."""


def select(text: str, find: Callable[[str], list[T]]) -> tuple[list[T], list[str]]:
    """Returns what was found, and the words that match nothing."""
    words = text.split(" ")
    found: list[T] = []
    unknown: list[str] = []
    while words:
        count, matches = _longest_match(words, find)
        found += [match for match in matches if match not in found]
        if words[0] and not matches:
            unknown.append(words[0])
        del words[:count]
    return found, unknown


def _longest_match(words: list[str], find: Callable[[str], list[T]]) -> tuple[int, list[T]]:
    """Returns how many words mean something together, and what they mean.

    A name or a path may hold spaces, so the longest run of words wins.
    """
    for count in range(min(len(words), MAX_WORDS_IN_A_NAME), 0, -1):
        phrase = " ".join(words[:count])
        # People put quotes around a name, and commas between two.
        for spelling in filter(None, dict.fromkeys([phrase, phrase.strip("\"',")])):
            if matches := find(spelling):
                return count, matches
    return 1, []


def tracked(view: SessionView, phrase: str) -> list[Item]:
    pattern = view.registry.pattern(phrase)
    found = _exactly(view, phrase) or [item for item in view.items if item.matches(pattern)]
    return found or _by_the_end_of_its_path(view, phrase)


def pinnable(view: SessionView, phrase: str) -> list[Target]:
    """Raises Unpinnable for a phrase that means something, but cannot be pinned."""
    # This comes first, as a file that was only read may claim the name of an installed skill.
    if registered := view.registry.named(phrase):
        return [_skill(view, registered)]
    exact = _exactly(view, phrase)
    exact = [item for item in exact if item.is_vouched_for] or exact
    if len(exact) > 1:
        paths = ", ".join(item.location for item in exact)
        raise Unpinnable(f"Several files have that name. Pin one by its path: {paths}")
    if exact:
        return [exact[0].target]
    if by_path := _by_path(view, view.registry.resolve(phrase)):
        return [by_path]

    pattern = view.registry.pattern(phrase.removeprefix("@"))
    targets = _files_by_glob(view, pattern) if pattern.is_a_path else _skills_by_glob(view, pattern)
    # A glob never pins a skill that is not installed.
    return targets or [item.target for item in tracked(view, phrase) if item.is_vouched_for]


def _exactly(view: SessionView, phrase: str) -> list[Item]:
    path = view.registry.resolve(phrase)
    return [i for i in view.items if phrase in (i.name, printable(i.name)) or path == i.location]


def _by_the_end_of_its_path(view: SessionView, phrase: str) -> list[Item]:
    """Returns the one item whose path ends like this, as docs/plans/export.md for export.md."""
    end = parts(phrase)
    found = [item for item in view.items if end and parts(item.location)[-len(end) :] == end]
    return found if len(found) == 1 else []


def _known(view: SessionView, path: str) -> Item | None:
    """Returns the item at this path, even if it is not tracked, so that it keeps its key."""
    identity = view.registry.identity
    return next((i for i in view.known_items if identity(i.location) == identity(path)), None)


def _skill(view: SessionView, skill: RegisteredSkill) -> Target:
    known = _known(view, skill.location)
    key = known.key if known else skill.location
    return Target(key=key, name=skill.name, location=skill.location)


def _file(view: SessionView, path: str) -> Target:
    known, location = _known(view, path), portable(path, view.host.cwd)
    if known and known.tracked:
        return known.target
    key = known.key if known else location
    return Target(key=key, name=location.removeprefix("./"), location=location, kind="file")


def _by_path(view: SessionView, path: str) -> Target | None:
    file = view.registry.content(path, "file")
    if isinstance(file, Unreadable) and file.missing:
        return None
    if registered := view.registry.at(path):
        return _skill(view, registered)
    if isinstance(file, Unreadable) and file != EMPTY:
        raise Unpinnable(f"{path} {file.cause}, so it cannot be pinned.")
    return _file(view, path)


def _skills_by_glob(view: SessionView, pattern: Pattern) -> list[Target]:
    mine = [item for item in view.items if item.is_vouched_for and item.role != "reference"]
    mine = [item for item in mine if item.matches(pattern)]
    known = {item.name for item in mine}
    others = [skill for skill in view.registry.skills if skill.name not in known]
    others = [skill for skill in others if pattern.matches([skill.name], None)]
    return [*(item.target for item in mine), *(_skill(view, skill) for skill in others)]


def _files_by_glob(view: SessionView, pattern: Pattern) -> list[Target]:
    registry = view.registry
    paths = list(islice(pattern.files_on_disk(), MAX_PINNED_BY_A_GLOB + 1))
    if len(paths) > MAX_PINNED_BY_A_GLOB:
        raise Unpinnable(
            f"Nothing was pinned: {pattern.typed} matches more than {MAX_PINNED_BY_A_GLOB} files."
        )
    targets = []
    for path in paths:
        if skill := registry.at(path):
            if pattern.matches_skill(skill.name, path):
                targets.append(_skill(view, skill))
        elif not is_skill_file(path):
            # A file that is no text is pinned too, so that the answer says why it cannot be sent.
            targets.append(_file(view, path))
    return targets
