"""Skills and other text files, on the real file system."""

import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from math import inf

from ..core.machine import Unreadable
from ..core.skill_format import SkillFile
from ..core.text import unix_lines
from .file_cache import FileCache, Stamp, stamp_of
from .reading import read_start, read_whole

OPENING_BYTES = 80
EVENTS_BETWEEN_SWEEPS = 200


class Disk:
    def __init__(self, on_progress: Callable[[], None] = lambda: None) -> None:
        self._on_progress = on_progress
        self._events = 0
        self._stamps: dict[str, Stamp | type[Exception]] = {}
        self._identities: dict[str, Hashable] = {}
        self._skills = FileCache(self._load_skill, self._stamp)
        self._texts = FileCache(_load_text, self._stamp)
        self._listings = FileCache(_load_listing, self._stamp)

    def look_again(self) -> None:
        """Call at each event. Within one, each file is checked only once, as a disk can be slow."""
        self._stamps, self._identities = {}, {}
        self._events += 1
        if self._events % EVENTS_BETWEEN_SWEEPS == 0:
            for cache in (self._skills, self._texts, self._listings):
                cache.sweep()

    def skill_file(self, path: str) -> SkillFile | Unreadable:
        return self._skills.get(path)

    def text_file(self, path: str) -> SkillFile | Unreadable:
        return self._texts.get(path)

    def identity(self, path: str) -> Hashable:
        if path not in self._identities:
            self._identities[path] = _identity(path, self._stamp(path))
        return self._identities[path]

    def is_link(self, path: str) -> bool:
        return os.path.islink(path)

    def real_path(self, path: str) -> str:
        return path if "\0" in path else os.path.realpath(path)

    def in_any_case(self, path: str) -> str | None:
        if isinstance(self._stamp(path), Stamp):
            return path
        parent, name = os.path.split(path)
        if parent == path or not (folder := self.in_any_case(parent)):
            return None
        found = self._listings.get(folder).get(name.casefold())
        return os.path.join(folder, found) if found else None

    def opening(self, path: str) -> str:
        start = read_start(path, OPENING_BYTES)
        if isinstance(start, Unreadable):
            return ""
        return unix_lines(start.decode("utf-8-sig", "ignore")).strip()

    def _stamp(self, path: str) -> Stamp | type[Exception]:
        if path not in self._stamps:
            self._on_progress()
            self._stamps[path] = stamp_of(path)
        return self._stamps[path]

    def _load_skill(self, path: str) -> SkillFile | Unreadable:
        content, stamp = read_whole(path), self._stamp(path)
        if isinstance(content, Unreadable):
            return content
        # A package manager can set the first of these back, but not the second.
        changed_ns = max(stamp.modified_ns, stamp.changed_ns) if isinstance(stamp, Stamp) else inf
        return SkillFile(content.decode(errors="replace"), changed_at=changed_ns / 1e6)


def _identity(path: str, stamp: Stamp | type[Exception]) -> Hashable:
    if not isinstance(stamp, Stamp):
        return os.path.normcase(path)
    # Some network disks give every file the number 0.
    return (stamp.device, stamp.inode) if stamp.inode else os.path.normcase(os.path.realpath(path))


def _load_listing(folder: str) -> dict[str, str]:
    """The names in a folder, by their spelling without letter case."""
    try:
        return {name.casefold(): name for name in sorted(os.listdir(folder))}
    except OSError:
        return {}


def _load_text(path: str) -> SkillFile | Unreadable:
    content = read_whole(path)
    if isinstance(content, Unreadable):
        return content
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:
            return SkillFile(content.decode(), plain=True)
    return Unreadable("is not UTF-8 text")
