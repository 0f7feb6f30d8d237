"""Skills and other text files, on the real file system."""

import glob
import os
from collections.abc import Callable, Hashable
from itertools import islice
from math import inf

from ..core.paths import folders_above
from ..core.services import EMPTY, NOT_TEXT, Unreadable
from ..core.skill_format import SkillFile
from ..core.text import unix_lines
from .file_cache import FileCache, Stamp, stamp_of
from .reading import read_start, read_whole

OPENING_BYTES = 80
MAX_MATCHES = 200
EVENTS_BETWEEN_SWEEPS = 200


class Disk:
    def __init__(self, on_progress: Callable[[], None] = lambda: None) -> None:
        self._on_progress = on_progress
        self._events = 0
        self._stamps: dict[str, Stamp | type[Exception]] = {}
        self._identities: dict[str, Hashable] = {}
        self._skills = FileCache(self._load_skill, self._stamp)
        self._texts = FileCache(self._load_text, self._stamp)

    def look_again(self) -> None:
        """Call at each event. Within one, each file is checked only once, as a disk can be slow."""
        self._stamps, self._identities = {}, {}
        self._events += 1
        if self._events % EVENTS_BETWEEN_SWEEPS == 0:
            for cache in (self._skills, self._texts):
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

    def exists(self, path: str) -> bool:
        return isinstance(self._stamp(path), Stamp)

    def matching(self, pattern: str) -> list[str]:
        if "\0" in pattern:
            return []
        # A folder that exists is no pattern, whatever brackets it has.
        folder = next(filter(os.path.isdir, folders_above(pattern)), "")
        inside = os.path.relpath(pattern, folder) if folder else pattern
        found = islice(glob.iglob(inside, root_dir=folder or None), MAX_MATCHES)
        return sorted(os.path.join(folder, path) for path in found)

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
        content = read_whole(path)
        if isinstance(content, Unreadable):
            return content
        return self._parsed(path, content.decode(errors="replace"), plain=False)

    def _load_text(self, path: str) -> SkillFile | Unreadable:
        content = read_whole(path)
        if isinstance(content, Unreadable):
            return content
        try:
            text = content.decode()
        except UnicodeDecodeError:
            return NOT_TEXT
        return NOT_TEXT if "\0" in text else self._parsed(path, text, plain=True)

    def _parsed(self, path: str, text: str, plain: bool) -> SkillFile | Unreadable:
        stamp = self._stamp(path)
        # A package manager can set the first of these back, but not the second.
        changed_ns = max(stamp.modified_ns, stamp.changed_ns) if isinstance(stamp, Stamp) else inf
        file = SkillFile(text, changed_ns / 1e6, plain)
        return file if file.body else EMPTY


def _identity(path: str, stamp: Stamp | type[Exception]) -> Hashable:
    if not isinstance(stamp, Stamp):
        return os.path.normcase(path)
    # Some network disks give every file the number 0.
    return (stamp.device, stamp.inode) if stamp.inode else os.path.normcase(os.path.realpath(path))
