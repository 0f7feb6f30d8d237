"""Match the names and paths in the settings `pinned` and `exclude`, and in commands."""

import re
from fnmatch import fnmatchcase
from unicodedata import normalize

_PATH = re.compile(r"/|\.[A-Za-z][A-Za-z0-9]*$")


def matches(name: str, pattern: str) -> bool:
    name, pattern = normalize("NFC", name), normalize("NFC", pattern)
    return name == pattern or fnmatchcase(name, pattern)


def is_a_path(pattern: str) -> bool:
    """It holds a slash or ends in a file extension. So `*` and `deploy-*` are only names."""
    return bool(_PATH.search(pattern))


def matches_path(path: str, pattern: str) -> bool:
    """`*` stays within one folder, and `**` stands for any number of folders."""
    parts = path.split("/")
    # How many parts of the path the pattern can have matched so far.
    reached = {0}
    for wanted in pattern.split("/"):
        if wanted == "**" and reached:
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(parts) and matches(parts[n], wanted)}
    return len(parts) in reached
