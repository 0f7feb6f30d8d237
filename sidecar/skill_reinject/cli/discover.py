"""Find the session files to audit."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..audit.session_file import BadSession, SessionFile, is_a_looping_link
from ..places import Places
from .configuration import configuration_for


def expand(paths: Iterable[Path]) -> list[Path]:
    """The files, and those under the folders. One that several paths lead to comes once."""
    by_real_path = {}
    for path in paths:
        files = sorted(_files_under(path)) if path.is_dir() else [path]
        by_real_path.update({os.path.realpath(file): file for file in files})
    return list(by_real_path.values())


def _files_under(top: Path) -> Iterator[Path]:
    """Links are followed, each folder once. One that loops is given too, so that it is named."""
    entered: set[str] = set()
    for folder, subfolders, names in os.walk(top, followlinks=True):
        if os.path.realpath(folder) in entered:
            subfolders.clear()
            continue
        entered.add(os.path.realpath(folder))
        files = (Path(folder, name) for name in names)
        yield from (file for file in files if file.suffix == ".jsonl" or is_a_looping_link(file))


def recorded_sessions(places: Places, project: Path, everywhere: bool) -> list[Path]:
    default = places.agent_dir / "sessions" if everywhere else places.project_sessions(project)
    files = []
    if default.is_dir() or is_a_looping_link(default):
        files += expand([default])
    chosen = _chosen_folder(places, project)
    if chosen and chosen.is_dir():
        # Every project shares a folder that the user chose.
        files += [file for file in expand([chosen]) if everywhere or _belongs(file, project)]
    return expand(files)


def _chosen_folder(places: Places, project: Path) -> Path | None:
    layers = configuration_for(project, places).files
    choices = [layer.content.get("sessionDir") for layer in layers]
    choices.append(places.variable("CODING_AGENT_SESSION_DIR"))
    chosen = [choice for choice in choices if choice and isinstance(choice, str)]
    return project / Path(chosen[-1]).expanduser() if chosen else None


def _belongs(file: Path, project: Path) -> bool:
    with suppress(BadSession, OSError):
        return os.path.realpath(SessionFile(file).cwd) == os.path.realpath(project)
    return True  # The audit names it, or passes it over.
