"""The paths that a command names, as far as they can be known without running a shell."""

import re
from itertools import pairwise
from typing import NamedTuple

from .. import paths
from ..patterns import matches_name
from .calls import ToolCall
from .registry import Registry

# Each of them may be read, and one output cannot show more files than this.
MAX_GLOB_MATCHES = 200
_HOME = re.compile(r"^\$\{?HOME\}?/")
# What a shell expands to words that we cannot know: a variable, or a choice in braces.
_EXPANSION = re.compile(r"\$\{?\w++\}?|\{[^{},]*+,[^{}]*+\}")


class NamedPath(NamedTuple):
    path: str
    # A glob led to it, so the call itself does not spell its name.
    is_expanded: bool = False


def paths_in_command(call: ToolCall, registry: Registry, only_prose: bool) -> list[NamedPath]:
    """Returns every path that the command's words may mean.

    Each word is tried from the project, and from each folder that the command changes to.
    """
    words, host = call.words, registry.host
    folders = [host.cwd]
    for command, folder in pairwise(words):
        if command in ("cd", "pushd"):
            folders.append(paths.absolute(_as_glob(folder), folders[-1], host.home))
    if only_prose:
        words = [word for word in words if paths.is_prose(word) or word.endswith("*")]

    found: dict[str, NamedPath] = {}
    for word in dict.fromkeys(words):
        for folder in folders:
            for named in _expanded(_as_opened(_as_glob(word), folder, registry), registry):
                found.setdefault(named.path, named)
    return list(found.values())


def _as_glob(word: str) -> str:
    return _EXPANSION.sub("*", _HOME.sub("~/", word))


def _as_opened(word: str, folder: str, registry: Registry) -> str:
    """Returns the path that a command opens for this word.

    To a command, `link/..` is the folder above the link's target, and not above the link.
    """
    home, files = registry.host.home, registry.files
    as_written = paths.absolute(word, folder, home)
    before, dots, after = paths.unnormalised(word, folder, home).rpartition("/../")
    if not dots or paths.is_windows(folder):
        return as_written
    real_start = files.real_path(f"{before}/..")
    if real_start == files.real_path(paths.absolute(f"{before}/..", folder, home)):
        return as_written  # No link made a difference, so the path keeps its spelling.
    return paths.join(real_start, after)


def _expanded(path: str, registry: Registry) -> list[NamedPath]:
    """Returns the files that a glob in the path's last part matches.

    A glob in a folder's name is not expanded, since that could walk the whole disk.
    """
    folder, glob = paths.folder_of(path), paths.last_part(path)
    if "*" not in glob or "\n" in path:
        return [NamedPath(path)]
    entries = registry.files.entries_in(folder)
    names = [entry.name for entry in entries if matches_name(entry.name, glob)]
    matches = [NamedPath(paths.join(folder, name), True) for name in names[:MAX_GLOB_MATCHES]]
    return matches or [NamedPath(path)]
