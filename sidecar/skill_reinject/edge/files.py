"""Reading files that other people control: never blocking, never without a bound."""

import os
import stat
from collections.abc import Callable
from typing import Generic, TypeVar

from ..core.files import Unreadable

MAX_FILE_BYTES = 1024 * 1024
MAX_CACHED_FILES = 1_000

T = TypeVar("T")


def read_start(path: str, most: int) -> bytes | Unreadable:
    try:
        # Opening a device can have effects, and opening a FIFO would wait for a writer.
        if not stat.S_ISREG(os.stat(path).st_mode):
            return Unreadable("is not a regular file")
        without_waiting = getattr(os, "O_NONBLOCK", 0)
        with open(path, "rb", opener=lambda p, flags: os.open(p, flags | without_waiting)) as file:
            return file.read(most) or b""
    except (FileNotFoundError, NotADirectoryError):
        return Unreadable("is missing", missing=True)
    except OSError as error:
        return Unreadable(f"cannot be read ({error.strerror})")
    except ValueError:
        return Unreadable("is not a valid path")


def read_whole(path: str) -> bytes | Unreadable:
    content = read_start(path, MAX_FILE_BYTES + 1)
    if isinstance(content, bytes) and len(content) > MAX_FILE_BYTES:
        return Unreadable(f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
    return content


class FileCache(Generic[T]):
    """Loads a file again only when `stat` shows a change. The watcher is only a hint."""

    def __init__(self, load: Callable[[str], T]) -> None:
        self._load = load
        self._known: dict[str, tuple[object, T]] = {}

    def get(self, path: str) -> T:
        stamp = _stamp(path)
        known = self._known.get(path)
        if known is None or known[0] != stamp:
            if len(self._known) >= MAX_CACHED_FILES:
                self._known.clear()
            known = self._known[path] = stamp, self._load(path)
        return known[1]

    def drop(self, path: str) -> None:
        self._known.pop(path, None)


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except (OSError, ValueError) as error:
        return type(error)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
