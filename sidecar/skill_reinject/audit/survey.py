"""Audit a set of session files together."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from ..protocol import Json
from ..settings import Settings
from .findings import Findings
from .session_audit import SessionAudit
from .session_file import BadSession, NotASession, SessionFile
from .totals import Totals


@dataclass
class Survey:
    totals: Totals
    sessions: list[Findings] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)
    # Files of other programs, found in a folder of sessions.
    passed_over: int = 0
    # Today's, for each project that the sessions belong to.
    settings: list[Settings] = field(default_factory=list)

    def is_set(self, holds: Callable[[Settings], bool]) -> bool:
        return all(map(holds, self.settings))

    def as_json(self) -> Json:
        return {
            **self.totals.as_json(),
            "sessions": [findings.as_json() for findings in self.sessions],
            "errors": [{"path": path, "error": why} for path, why in self.errors.items()],
        }


def survey(
    paths: list[Path],
    named: Collection[Path],
    settings_of: Callable[[str], Settings],
    since: float | None = None,
    progress: Callable[[int], object] = lambda _: None,
) -> Survey:
    """`named` must be sessions. `settings_of` takes a project. `since` is in milliseconds."""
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
    files = _without_plain_copies(files)
    copies = Counter(file.identity for file in files)
    parents = {file.parent_name for file in files}
    found = {}
    # The oldest first, so that what a fork repeats is counted for its parent.
    for file in sorted(files, key=lambda file: file.started):
        is_a_fork_or_parent = bool(file.parent_name) or file.path.name in parents
        has_relatives = is_a_fork_or_parent or copies[file.identity] > 1
        try:
            findings = SessionAudit(file, result.totals, has_relatives).run(progress)
        except OSError as error:
            result.errors[str(file.path)] = _cause(error)
            continue
        if since is None or findings.last_time >= since:
            found[file] = findings

    files = [file for file in files if file in found]
    result.sessions = [found[file] for file in files]
    result.totals.sessions = len({file.identity for file in files})
    result.settings = list(map(settings_of, {file.cwd for file in files}))
    return result


def _without_plain_copies(files: list[SessionFile]) -> list[SessionFile]:
    """A copy that has not gone on since adds nothing, so the first of its kind stands for it."""
    distinct: dict[object, SessionFile] = {}
    for file in files:
        distinct.setdefault((file.identity, file.size), file)
    return list(distinct.values())


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
