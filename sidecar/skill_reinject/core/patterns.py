"""The one pattern matcher, for `pin`, `unpin`, `now`, `forget`, `pinned` and `exclude`.

A pattern that holds a slash or ends in a file extension is a path from the project's folder. In it,
`*` stays within one folder and `**` stands for any number of folders. Any other pattern, such as
`deploy-*`, is a name.
"""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from unicodedata import normalize

from . import paths
from .services import Files

ANY_FOLDERS = "**"
_PATH = re.compile(r"/|\.[A-Za-z][A-Za-z0-9]*$")


def is_a_path(pattern: str) -> bool:
    return bool(_PATH.search(pattern))


def matches_name(name: str, pattern: str) -> bool:
    """Whether the name matches the pattern.

    A name with brackets matches itself, and accents match however they are stored.
    """
    name, pattern = normalize("NFC", name), normalize("NFC", pattern)
    return name == pattern or fnmatchcase(name, pattern)


class Pattern:
    def __init__(self, typed: str, absolute: str, files: Files) -> None:
        """`absolute` is the typed pattern, resolved as a path."""
        self.typed = typed
        self.is_a_path = is_a_path(typed)
        self._files = files
        # What exists is no glob, whatever brackets its name has.
        candidates = [absolute, *paths.folders_above(absolute)]
        self._start = next(filter(files.exists, candidates), candidates[-1])
        self._parts = _split(paths.relative(absolute, self._start) or ".")

    def matches(self, names: Sequence[str], path: str | None) -> bool:
        """Whether it matches a thing by one of its names, or by its full path."""
        if not self.is_a_path:
            return any(matches_name(name, self.typed) for name in names)
        if any(_matches_parts(_split(name), _split(self.typed)) for name in names):
            return True
        return path is not None and self._matches_path(path)

    def matches_skill(self, name: str, location: str) -> bool:
        """Whether the pattern matches a skill, by its name or by its path.

        A path must spell out the skill's own file name, since `**/*.md` is meant for documents.
        """
        is_spelled_out = self.typed.endswith(paths.last_part(location))
        return self.matches([name], location if is_spelled_out else None)

    def _matches_path(self, path: str) -> bool:
        if self.typed.startswith(f"{ANY_FOLDERS}/"):
            # It gives no folder to start from, so it reaches outside the project too.
            return _matches_parts(paths.parts(path), self._parts)
        inside = paths.relative(path, self._start)
        return inside is not None and _matches_parts(_split(inside), self._parts)

    def files_on_disk(self) -> Iterator[str]:
        """Yields each file that the pattern matches, and enters only folders that can hold one."""
        return self._walk(self._start, _skipping_empty({0}, self._parts))

    def _walk(self, folder: str, reached: set[int]) -> Iterator[str]:
        for entry in self._files.entries_in(folder):
            # Links can lead in circles, so `**` does not follow them.
            is_followed = not (entry.is_folder and entry.is_link)
            now = _advance(reached, entry.name, self._parts, is_followed)
            path = paths.join(folder, entry.name)
            if not entry.is_folder:
                if len(self._parts) in now:
                    yield path
            elif now - {len(self._parts)}:
                yield from self._walk(path, now)


def _split(path: str) -> list[str]:
    return [] if path == "." else path.split("/")


def _matches_parts(parts: list[str], pattern: list[str]) -> bool:
    # This holds each number of the pattern's parts that the path so far can have used up.
    reached = _skipping_empty({0}, pattern)
    for part in parts:
        reached = _advance(reached, part, pattern)
    return len(pattern) in reached


def _advance(
    reached: set[int], name: str, pattern: list[str], any_folders_take_it: bool = True
) -> set[int]:
    after = set()
    for index in reached - {len(pattern)}:
        if pattern[index] != ANY_FOLDERS:
            if matches_name(name, pattern[index]):
                after.add(index + 1)
        elif any_folders_take_it:
            after.add(index)
    return _skipping_empty(after, pattern)


def _skipping_empty(reached: set[int], pattern: list[str]) -> set[int]:
    """Adds the places that are reached when `**` stands for no folder at all."""
    for index, part in enumerate(pattern):
        if part == ANY_FOLDERS and index in reached:
            reached.add(index + 1)
    return reached
