"""Pi's settings.json: read without disturbing Pi, written under Pi's own lock."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from ..core.services import Unreadable
from ..settings import SECTION, SettingsError
from .reading import read_whole

FILE_NAME = "settings.json"
# Less than the time the shim gives us to answer.
LOCK_WAIT_SECONDS = 1.2
# Pi's lock library treats an older lock as left behind by a dead process.
LOCK_STALE_SECONDS = 10
TORN_READ_SECONDS = 0.03


def read(path: str) -> dict[str, Any]:
    """Takes no lock, since Pi gives up on a held one. Pi writes in place, so look twice."""
    with suppress(SettingsError):
        content = _parse(path, errors="replace")
        # An empty file under Pi's lock is one that Pi has only begun to write.
        if content or not os.path.isdir(path + ".lock"):
            return content
    time.sleep(TORN_READ_SECONDS)
    return _parse(path, errors="replace")


def save(path: str, key: str, value: object) -> None:
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with _locked(path):
            content = _parse(path, errors="strict")
            section = content.setdefault(SECTION, {})
            if not isinstance(section, dict):
                raise SettingsError(f"{path}: {SECTION} must be an object. Correct it first.")
            section[key] = value
            text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
            # Written back as an escape, a lone surrogate is the JSON that it was read from.
            _replace(os.path.realpath(path), f"{text}\n".encode(errors="backslashreplace"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SettingsError(
            f"{path} cannot be written ({cause}). Set {SECTION}.{key} there by hand."
        ) from error


def _parse(path: str, errors: str) -> dict[str, Any]:
    raw = read_whole(path)
    if isinstance(raw, Unreadable):
        if raw.missing:
            return {}
        raise SettingsError(f"{path} {raw.cause}.")
    try:
        text = raw.decode("utf-8-sig", errors).strip() or "{}"
        content = json.loads(text, parse_float=_number, parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise SettingsError(
            f"{path} is not valid JSON ({error}). Correct it: Pi needs UTF-8, without comments "
            "or trailing commas."
        ) from error
    if not isinstance(content, dict):
        raise SettingsError(f"{path} must hold a JSON object. Correct it.")
    return content


def _number(text: str) -> float:
    """To Pi, 12000.0 and 1.2e4 are the whole number 12000."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is no JSON value")


@contextmanager
def _locked(path: str) -> Iterator[None]:
    """Pi's lock is a directory. A file of that name would break Pi."""
    lock, deadline = path + ".lock", time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            os.mkdir(lock)
            break
        except FileExistsError:
            with suppress(OSError):
                if time.time() - os.stat(lock).st_mtime > LOCK_STALE_SECONDS:
                    os.rmdir(lock)
            if time.monotonic() > deadline:
                raise SettingsError(
                    f"{path} is locked. Try again, or remove {lock} if no other Pi is running."
                ) from None
            time.sleep(0.005)
    try:
        yield
    finally:
        os.rmdir(lock)


def _is_read_only(path: str) -> bool:
    # The superuser may write to any file, so its mode is looked at too.
    has_a_write_bit = os.stat(path).st_mode & 0o222
    return not has_a_write_bit or not os.access(path, os.W_OK)


def _replace(target: str, content: bytes) -> None:
    exists = os.path.exists(target)
    # A rename would get around the file's own permissions.
    if exists and _is_read_only(target):
        raise PermissionError("it is read-only")
    # Few runs save a setting, and Pi may be waiting for the start.
    import shutil
    import tempfile

    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(target), prefix=".settings-")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        if exists:
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError:
        os.unlink(draft)
        raise
