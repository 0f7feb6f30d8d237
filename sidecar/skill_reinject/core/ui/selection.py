"""Find the skills and files that a command's names, globs and paths refer to."""

from collections.abc import Callable
from typing import TypeVar

from ...protocol import RegisteredSkill
from ...stored import Target
from ..paths import is_skill_file, portable
from ..patterns import is_a_path, matches
from ..restoring.view import SessionView
from ..services import EMPTY, Unreadable
from ..text import printable
from ..tracking.item import Item

MAX_WORDS_IN_A_NAME = 12

T = TypeVar("T")


class Unpinnable(Exception):
    pass


def select(text: str, find: Callable[[str], list[T]]) -> tuple[list[T], list[str]]:
    """What was found, and the words that match nothing.

    A name or a path may hold spaces, so the longest run of words that means something wins.
    """
    words = text.split(" ")
    found: list[T] = []
    unknown: list[str] = []
    while words:
        for count in range(min(len(words), MAX_WORDS_IN_A_NAME), 0, -1):
            phrase = " ".join(words[:count])
            if some := phrase and (find(phrase) or find(phrase.strip("\"',"))):
                found += [item for item in some if item not in found]
                break
        else:
            unknown += filter(None, words[:1])
        del words[:count]
    return found, unknown


def tracked(view: SessionView, phrase: str) -> list[Item]:
    exact = _exactly(view, phrase, view.registry.resolve(phrase))
    return exact or [item for item in view.items if matches(item.name, phrase)]


def pinnable(view: SessionView, phrase: str) -> list[Target]:
    """Raises Unpinnable for a phrase that means something, but cannot be pinned."""
    # A stranger's file may have taken the name of one of the user's own skills.
    if registered := view.registry.named(phrase):
        return [_skill(view, registered)]
    path = view.registry.resolve(phrase)
    exact = _exactly(view, phrase, path)
    if exact := [item for item in exact if item.trusted] or exact:
        if len(exact) > 1:
            paths = ", ".join(item.location for item in exact)
            raise Unpinnable(f"several files have that name. Pin one by its path: {paths}")
        return [exact[0].target]
    return _by_path(view, path) or _skills_by_glob(view, phrase) or _files_by_glob(view, phrase)


def _exactly(view: SessionView, name: str, path: str) -> list[Item]:
    found = [i for i in view.items if name in (i.name, printable(i.name)) or path == i.location]
    if found or view.registry.files.exists(path):
        return found
    # A reference can be named without its skill.
    return [item for item in view.items if item.owners and item.name.endswith(f"/{name}")]


def _known(view: SessionView, path: str) -> Item | None:
    """A file keeps its key, even while it is not tracked."""
    identity = view.registry.identity
    same = (item for item in view.everything.values() if identity(item.location) == identity(path))
    return next(same, None)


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


def _by_path(view: SessionView, path: str) -> list[Target]:
    file = view.registry.files.text_file(path)
    if isinstance(file, Unreadable) and file.missing:
        return []
    if registered := view.registry.at(path):
        return [_skill(view, registered)]
    if isinstance(file, Unreadable) and file != EMPTY:
        raise Unpinnable(f"{path} {file.cause}, so it cannot be pinned.")
    return [_file(view, path)]


def _skills_by_glob(view: SessionView, pattern: str) -> list[Target]:
    """A glob never makes a stranger's skill trusted."""
    if is_a_path(pattern):
        return []
    mine = [
        i for i in view.items if i.trusted and i.role != "reference" and matches(i.name, pattern)
    ]
    known = {item.name for item in mine}
    others = [s for s in view.registry.skills if s.name not in known and matches(s.name, pattern)]
    return [*(item.target for item in mine), *(_skill(view, skill) for skill in others)]


def _files_by_glob(view: SessionView, pattern: str) -> list[Target]:
    registry = view.registry
    if not is_a_path(pattern):
        return []
    paths = registry.files.matching(registry.absolute(pattern.removeprefix("@")))
    texts = [path for path in paths if registry.text(path)]
    return [t for p in texts if registry.at(p) or not is_skill_file(p) for t in _by_path(view, p)]
