"""Load a file again only when `stat` shows a change. The watcher is only a hint."""

import os
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Stamp(NamedTuple):
    device: int
    inode: int
    size: int
    modified_ns: int
    changed_ns: int


def stamp_of(path: str) -> Stamp | type[Exception]:
    try:
        status = os.stat(path)
    except (OSError, ValueError) as error:
        return type(error)
    return Stamp(
        status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    )


class FileCache(Generic[T]):
    """It has no fixed size: with more files in use than that, every lookup would miss."""

    def __init__(self, load: Callable[[str], T], stamp: Callable[[str], object]) -> None:
        self._load = load
        self._stamp = stamp
        self._known: dict[str, tuple[object, T]] = {}
        self._used: set[str] = set()

    def get(self, path: str) -> T:
        self._used.add(path)
        stamp = self._stamp(path)
        known = self._known.get(path)
        if known is None or known[0] != stamp:
            known = self._known[path] = stamp, self._load(path)
        return known[1]

    def drop(self, path: str) -> None:
        self._known.pop(path, None)

    def sweep(self) -> None:
        """Let go of what has not been used since the last sweep."""
        self._known = {path: known for path, known in self._known.items() if path in self._used}
        self._used = set()
