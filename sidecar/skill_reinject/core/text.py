"""Measuring and reading text, and making other people's text safe to show."""

import re
from collections.abc import Collection, Iterator
from hashlib import sha256
from math import ceil
from unicodedata import combining, east_asian_width

# Our estimate. The budget corrects it by what the session has measured.
BYTES_PER_TOKEN = 4
# For a terminal of 80 columns. Pi indents a notification.
WIDTH = 78
MAX_WORDS_IN_A_LIST = 12
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def tokens(size_in_bytes: int) -> int:
    return ceil(size_in_bytes / BYTES_PER_TOKEN)


def digest(text: str) -> str:
    """Identifies a text without holding any of it. digest.ts computes the same."""
    return sha256(text.encode(errors="replace")).hexdigest()[:16]


def count_lines(text: str) -> int:
    """Counts the lines that are not blank."""
    return sum(1 for line in text.split("\n") if line.strip())


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def printable(text: str) -> str:
    """Returns the text on one line, with control and direction characters spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def joined(words: list[str]) -> str:
    """Joins the words as in "a, b and c"."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def joined_briefly(words: list[str]) -> str:
    """Joins the first few words, and counts the others, as in "a, b and 30 more"."""
    shown = words[:MAX_WORDS_IN_A_LIST]
    if others := len(words) - len(shown):
        shown.append(f"{others:,} more")
    return joined(shown)


def clipped(text: str, length: int) -> str:
    """Returns the text on one line, cut to this length."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def columns(text: str) -> int:
    """Returns the text's width in a terminal."""
    if text.isascii():
        return len(text)
    return sum(map(_columns_of_character, text))


def _columns_of_character(character: str) -> int:
    if combining(character):
        return 0
    is_wide = east_asian_width(character) in ("W", "F")
    return 2 if is_wide else 1


def aligned(rows: list[list[str]], right: Collection[int]) -> Iterator[str]:
    """Yields a table's lines. The columns in `right` hold numbers.

    The first column is never cut. A cell that is too wide for it gets a line of its own.
    """
    widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]
    widths[0] = min(widths[0], WIDTH - sum(width + 2 for width in widths[1:]))

    def padded(number: int, text: str) -> str:
        space = " " * (widths[number] - columns(text))
        return space + text if number in right else text + space

    for first, *rest in rows:
        if columns(first) > widths[0]:
            yield first
            first = ""
        yield "  ".join(map(padded, range(len(widths)), [first, *rest])).rstrip()
