"""Reading files that other people control: never blocking, never without a bound."""

import errno
import os
import stat

from ..core.services import Unreadable

MAX_FILE_BYTES = 1024 * 1024


def _read_start(path: str, most: int) -> bytes | Unreadable:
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
        # No file can have such a name.
        if error.errno in (errno.ENAMETOOLONG, errno.EINVAL):
            return Unreadable("is missing", missing=True)
        return Unreadable(f"cannot be read ({error.strerror})")
    except ValueError:
        return Unreadable("is not a valid path")


def read_whole(path: str) -> bytes | Unreadable:
    content = _read_start(path, MAX_FILE_BYTES + 1)
    if isinstance(content, bytes) and len(content) > MAX_FILE_BYTES:
        return Unreadable(f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
    return content
