"""Audit a set of session files together."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from ..protocol import Json
from .findings import Findings
from .replay import Replay
from .session_file import BadSession, NotASession, SessionFile
from .totals import Totals


@dataclass
class Survey:
    totals: Totals
    sessions: list[Findings] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)
    # Files of other programs, found in a folder of sessions.
    passed_over: int = 0

    def as_json(self) -> Json:
        return {
            **self.totals.as_json(),
            "sessions": [findings.as_json() for findings in self.sessions],
            "errors": [{"path": path, "error": why} for path, why in self.errors.items()],
        }


def survey(
    paths: list[Path],
    named: Collection[Path],
    is_on_today: Callable[[str], bool],
    since: float | None = None,
    progress: Callable[[int], object] = lambda _: None,
) -> Survey:
    """`named` must be sessions. `is_on_today` takes a project. `since` is in milliseconds."""
    result = Survey(Totals(since))
    files = []
    for path in paths:
        try:
            files.append(SessionFile(path))
        except (BadSession, OSError) as error:
            if isinstance(error, NotASession) and path not in named:
                result.passed_over += 1
            else:
                result.errors[str(path)] = _cause(error)
    parents = {file.parent_name for file in files}
    found = {}
    # The oldest first, so that what a fork repeats is counted for its parent.
    for file in sorted(files, key=lambda file: file.started):
        has_relatives = bool(file.parent_name) or file.path.name in parents
        try:
            found[file] = Replay(file, result.totals, has_relatives, is_on_today).run(progress)
        except OSError as error:
            result.errors[str(file.path)] = _cause(error)
    in_order = [found[file] for file in files if file in found]
    result.sessions = [s for s in in_order if since is None or s.last_time >= since]
    result.totals.sessions = len(result.sessions)
    return result


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
