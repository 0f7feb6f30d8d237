"""Skills and other text files, on the real file system."""

import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from math import inf

from ..core.file_text import JS_SPACE, FileText
from ..core.services import EMPTY, NOT_TEXT, FolderEntry, Unreadable
from ..stored import Kind
from .file_cache import FileCache, Stamp, stamp_of
from .reading import read_whole

EVENTS_BETWEEN_SWEEPS = 200
BAD_NAME = Unreadable("has a name that is not UTF-8")


class Disk:
    def __init__(self, on_progress: Callable[[], None] = lambda: None) -> None:
        self._on_progress = on_progress
        self._events = 0
        self._stamps: dict[str, Stamp | type[Exception]] = {}
        self._identities: dict[str, Hashable] = {}
        self._caches: dict[Kind, FileCache[FileText | Unreadable]] = {
            "skill": FileCache(partial(self._load, "skill"), self._stamp),
            "file": FileCache(partial(self._load, "file"), self._stamp),
        }

    def look_again(self) -> None:
        """Call at each event. Within one, each file is checked only once, as a disk can be slow."""
        self._stamps, self._identities = {}, {}
        self._events += 1
        if self._events % EVENTS_BETWEEN_SWEEPS == 0:
            for cache in self._caches.values():
                cache.sweep()

    def read(self, path: str, kind: Kind) -> FileText | Unreadable:
        return self._caches[kind].get(path)

    def identity(self, path: str) -> Hashable:
        if path not in self._identities:
            self._identities[path] = _identity(path, self._stamp(path))
        return self._identities[path]

    def is_link(self, path: str) -> bool:
        return os.path.islink(path)

    def real_path(self, path: str) -> str:
        return path if "\0" in path else _as_text(os.path.realpath(path))

    def exists(self, path: str) -> bool:
        return isinstance(self._stamp(path), Stamp)

    def entries_in(self, folder: str) -> list[FolderEntry]:
        self._on_progress()
        entries = []
        with suppress(OSError, ValueError), os.scandir(folder) as found:
            for entry in found:
                with suppress(OSError):  # A link can lead in a circle.
                    name = _as_text(entry.name)
                    entries.append(FolderEntry(name, entry.is_dir(), entry.is_symlink()))
        return sorted(entries)

    def _stamp(self, path: str) -> Stamp | type[Exception]:
        if path not in self._stamps:
            self._on_progress()
            self._stamps[path] = stamp_of(path)
        return self._stamps[path]

    def _load(self, kind: Kind, path: str) -> FileText | Unreadable:
        content = read_whole(path)
        if isinstance(content, Unreadable):
            return BAD_NAME if content.missing and "\ufffd" in path else content
        try:
            # Pi takes a skill with bad bytes, so we do too. Any other such file is no text.
            text = content.decode(errors="replace" if kind == "skill" else "strict")
        except UnicodeDecodeError:
            return NOT_TEXT
        if kind == "file" and "\0" in text:
            return NOT_TEXT
        file = FileText(text, kind, self._changed_at(path))
        return file if file.body.strip(JS_SPACE) else EMPTY

    def _changed_at(self, path: str) -> float:
        stamp = self._stamp(path)
        if not isinstance(stamp, Stamp):
            return inf
        # A package manager can set the first of these back, but not the second.
        return max(stamp.modified_ns, stamp.changed_ns) / 1e6


def _as_text(name: str) -> str:
    """Bytes that are not UTF-8 cannot be stored or sent, so each becomes U+FFFD, as in Pi."""
    return os.fsencode(name).decode(errors="replace")


def _identity(path: str, stamp: Stamp | type[Exception]) -> Hashable:
    if not isinstance(stamp, Stamp):
        return os.path.normcase(path)
    # Some network disks give every file the number 0.
    return (stamp.device, stamp.inode) if stamp.inode else os.path.normcase(os.path.realpath(path))
