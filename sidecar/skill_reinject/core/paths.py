"""Paths as Pi's tools read them. A path's own shape tells Windows from the rest."""

import ntpath
import posixpath
import re
from functools import lru_cache
from pathlib import PurePosixPath, PureWindowsPath
from unicodedata import normalize
from urllib.parse import unquote

SKILL_FILE = "SKILL.md"
MARKDOWN_ENDINGS = (".md", ".markdown", ".mdx")
PROSE_ENDINGS = (*MARKDOWN_ENDINGS, ".txt", ".rst", ".adoc")
_ODD_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_BEFORE_AM_OR_PM = re.compile(r" (?=[AP]M\.)", re.IGNORECASE)
CURLY_APOSTROPHE = "\u2019"
_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
# How Git Bash, WSL, Cygwin and a file URL spell a drive.
_DRIVE = re.compile(r"/(?:mnt/|cygdrive/)?([a-z]):?(?:/|$)", re.IGNORECASE)


def is_windows(path: str) -> bool:
    return bool(_WINDOWS.match(path))


def spellings(path: str) -> list[str]:
    """Returns the path as it is written, and then what Pi's tools or a user may mean by it."""
    plain = [path, path.removeprefix("@")]
    plain += [_ODD_SPACES.sub(" ", spelling) for spelling in plain]
    # macOS puts these characters in the names that it makes, and nobody types them.
    as_on_a_mac = [_BEFORE_AM_OR_PM.sub("\u202f", spelling) for spelling in plain]
    as_on_a_mac += [spelling.replace("'", CURLY_APOSTROPHE) for spelling in plain]
    composed = plain + as_on_a_mac
    return list(dict.fromkeys(composed + [normalize("NFD", spelling) for spelling in composed]))


def absolute(path: str, cwd: str, home: str) -> str:
    """Resolves a path as Pi's file tools do, which is without following links."""
    flavour = ntpath if is_windows(cwd) else posixpath
    return str(flavour.normpath(unnormalised(path, cwd, home)))


def unnormalised(path: str, cwd: str, home: str) -> str:
    """Makes a path absolute, but leaves each `..` in it."""
    home_prefixes = ("~/", "~\\") if is_windows(cwd) else ("~/",)
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://").removeprefix("localhost"))
    elif path.startswith(home_prefixes):
        path = f"{home}/{path[2:]}"
    if not is_windows(cwd):
        return posixpath.join(cwd, path)
    if drive := _DRIVE.match(path):
        path = f"{drive[1].upper()}:/{path[drive.end() :]}"
    return ntpath.join(cwd, path)


def is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows(path)


def folder_of(path: str) -> str:
    return ntpath.dirname(path) if is_windows(path) else posixpath.dirname(path)


def folders_above(path: str) -> list[str]:
    """Returns the folders that hold the path, the nearest first."""
    folders: list[str] = []
    while (folder := folder_of(path)) != path:
        folders.append(folder)
        path = folder
    return folders


def join(folder: str, inside: str) -> str:
    flavour = ntpath if is_windows(folder) else posixpath
    return str(flavour.normpath(flavour.join(folder, inside)))


def last_part(path: str) -> str:
    return ntpath.basename(path) if is_windows(path) else posixpath.basename(path)


def parts(path: str) -> list[str]:
    """Returns the names of the path's folders and of its file."""
    return [part for part in re.split(r"[/\\]", path) if part]


def is_skill_file(path: str) -> bool:
    name = last_part(path)
    return name.lower() == SKILL_FILE.lower() if is_windows(path) else name == SKILL_FILE


def is_prose(path: str) -> bool:
    """Whether the file can be a reference."""
    return path.lower().endswith(PROSE_ENDINGS)


def is_markdown(path: str) -> bool:
    return path.lower().endswith(MARKDOWN_ENDINGS)


@lru_cache(maxsize=1_024)  # One tool call asks for the same paths many times.
def relative(path: str, folder: str) -> str | None:
    """Returns the path from the folder, with forward slashes, or None if it lies outside."""
    flavour = PureWindowsPath if is_windows(folder) else PurePosixPath
    if not flavour(path).is_relative_to(folder):
        return None
    return flavour(path).relative_to(folder).as_posix()


def portable(path: str, project: str) -> str:
    """Makes a path inside the project relative to it, so that the project can move."""
    inside = relative(path, project)
    return path if inside is None else f"./{inside}"


def short_name(location: str) -> str:
    """Returns the one word of a skill's path that a command to read it must contain."""
    if is_skill_file(location):
        return last_part(folder_of(location))
    return posixpath.splitext(last_part(location))[0]
