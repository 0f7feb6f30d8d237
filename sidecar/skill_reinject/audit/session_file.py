"""Stream a session file of Pi's formats 1 to 3, as entries of Pi's format 3."""

import codecs
import errno
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from ..protocol import Json

NEWEST_FORMAT = 3
BATCH_BYTES = 256 * 1024
MAX_HEADER_BYTES = 1024 * 1024


class BadSession(Exception):
    pass


class NotASession(BadSession):
    pass


class SessionFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.skipped_lines = 0
        if is_a_looping_link(path):
            raise BadSession("it is a link that loops")
        if not path.is_file():
            raise BadSession("not a regular file" if path.exists() else "no such file")
        with path.open("rb") as file:
            lines = iter(lambda: file.readline(MAX_HEADER_BYTES), b"")
            first = next((line for line in lines if line.strip()), b"")
            self._start = file.tell()
        header = _parse(first.removeprefix(codecs.BOM_UTF8))
        if not isinstance(header, dict) or header.get("type") != "session":
            raise NotASession("not a Pi session: its first line is no session header in UTF-8")
        self.cwd = str(header.get("cwd", ""))
        self.started = str(header.get("timestamp", ""))
        # Equal for a session and its copies.
        self.identity = (str(header.get("id")), self.started) if self.started else str(path)
        self.size = path.stat().st_size
        # The file may have been moved since, or written on another system.
        self.parent_name = re.split(r"[/\\]", str(header.get("parentSession") or ""))[-1]
        self.format = header.get("version", 1)
        if self.format not in range(1, NEWEST_FORMAT + 1):
            raise BadSession(
                f"Pi's session format {self.format} is unknown; update pi-skill-reinject"
            )

    def batches(self, progress: Callable[[int], object] = lambda _: None) -> Iterator[list[Json]]:
        count = 0
        with self.path.open("rb", buffering=BATCH_BYTES) as file:
            file.seek(self._start)
            while lines := file.readlines(BATCH_BYTES):
                entries = [entry for entry in map(_parse, lines) if type(entry) is dict]
                if len(entries) < len(lines):
                    self.skipped_lines += sum(bool(line.strip()) for line in lines) - len(entries)
                if self.format == 1:
                    _link(entries, count + 1)
                count += len(entries)
                yield entries
                progress(sum(map(len, lines)))


def is_a_looping_link(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        return error.errno == errno.ELOOP
    return False


def _parse(line: bytes) -> Any:
    try:
        return from_json(line, cache_strings="keys")
    except ValueError:
        pass  # The quick parser refuses lone surrogates, which Pi does write.
    try:
        return json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def _link(entries: list[Json], first: int) -> None:
    """Format 1 is a list without ids, in which the header has index 0."""
    for index, entry in enumerate(entries, first):
        entry["id"], entry["parentId"] = str(index), str(index - 1)
        if "firstKeptEntryIndex" in entry:
            entry["firstKeptEntryId"] = str(entry["firstKeptEntryIndex"])
