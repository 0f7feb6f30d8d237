"""Find the session files to audit."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..audit.session_file import BadSession, SessionFile
from ..places import Places
from .configuration import configuration_for


def expand(paths: Iterable[Path]) -> list[Path]:
    found = (sorted(path.rglob("*.jsonl")) if path.is_dir() else [path] for path in paths)
    return list({file.resolve(): file for files in found for file in files}.values())


def recorded_sessions(places: Places, project: Path, everywhere: bool) -> list[Path]:
    default = places.agent_dir / "sessions" if everywhere else places.project_sessions(project)
    files = expand([default]) if default.is_dir() else []
    if (chosen := _chosen_folder(places, project)) and chosen.is_dir():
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
        return SessionFile(file).cwd == str(project)
    return True  # The audit names it, or passes it over.
