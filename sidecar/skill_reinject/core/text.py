"""Measuring and reading text, and making other people's text safe to show."""

import re
from unicodedata import combining, east_asian_width

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def tokens(size_in_bytes: int) -> int:
    return -(-size_in_bytes // 4)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def printable(text: str) -> str:
    """One line, with control and direction characters spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def clipped(text: str, length: int) -> str:
    """On one line, and at most this long."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def columns(text: str) -> int:
    """The text's width in a terminal."""
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def padded(text: str, width: int) -> str:
    return text + " " * (width - columns(text))
