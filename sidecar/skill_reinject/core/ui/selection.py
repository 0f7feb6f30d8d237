"""Find the skills and files that a command's names, globs and paths refer to."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ..machine import Unreadable
from ..paths import portable
from ..patterns import matches
from ..restoring.view import SessionView
from ..text import printable
from ..tracking.skill import Skill

MAX_WORDS_IN_A_NAME = 12

T = TypeVar("T")


class Target(NamedTuple):
    """Something to pin."""

    name: str
    locations: list[str]
    is_file: bool = False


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


def tracked(view: SessionView, phrase: str) -> list[Skill]:
    exact = _exactly(view, phrase, view.registry.resolve(phrase))
    return exact or [skill for skill in view.skills if matches(skill.name, phrase)]


def pinnable(view: SessionView, phrase: str) -> list[Target]:
    """Raises Unpinnable for a phrase that means something, but cannot be pinned."""
    # A stranger's file may have taken the name of one of the user's own skills.
    if registered := view.registry.named(phrase):
        return [_registered(view, registered.name, registered.location)]
    path = view.registry.resolve(phrase)
    exact = _exactly(view, phrase, path)
    if exact := [skill for skill in exact if skill.trusted] or exact:
        if len(exact) > 1:
            paths = ", ".join(skill.location for skill in exact)
            raise Unpinnable(f"several files have that name. Pin one by its path: {paths}")
        return [target_of(exact[0])]
    return _file(view, phrase, path) or _by_glob(view, phrase)


def target_of(skill: Skill) -> Target:
    return Target(skill.name, skill.tracked_as, skill.kind == "file")


def _exactly(view: SessionView, name: str, path: str) -> list[Skill]:
    found = [s for s in view.skills if name in (s.name, printable(s.name)) or path == s.location]
    if found or view.registry.text(path):
        return found
    # A reference can be named without its skill.
    return [s for s in view.skills if s.owners and s.name.endswith(f"/{name}")]


def _registered(view: SessionView, name: str, location: str) -> Target:
    known = [path for s in view.skills if s.location == location for path in s.tracked_as]
    return Target(name, known or [location])


def _file(view: SessionView, phrase: str, path: str) -> list[Target]:
    file = view.registry.files.text_file(path)
    if isinstance(file, Unreadable) and file.missing:
        return []
    if registered := view.registry.at(path):
        return [_registered(view, registered.name, registered.location)]
    if isinstance(file, Unreadable):
        raise Unpinnable(f"{path} {file.cause}, so it cannot be pinned.")
    return [Target(phrase.removeprefix("@"), [portable(path, view.host.cwd)], is_file=True)]


def _by_glob(view: SessionView, pattern: str) -> list[Target]:
    """A glob never makes an untrusted file trusted."""
    targets = [
        target_of(s) for s in view.skills if s.trusted and not s.owners and matches(s.name, pattern)
    ]
    known = {target.name for target in targets}
    others = [s for s in view.registry.skills if s.name not in known and matches(s.name, pattern)]
    return targets + [Target(skill.name, [skill.location]) for skill in others]
