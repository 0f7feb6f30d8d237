"""All that the core asks of the machine. The edge implements it."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, Protocol

from ..protocol import Host
from ..settings import Configuration, Settings, SettingsFile
from .budget.limits import ContextLimits
from .skill_format import SkillFile


class Unreadable(NamedTuple):
    cause: str
    missing: bool = False


# An editor leaves a file empty for a moment as it saves, so that is never a version of its text.
EMPTY = Unreadable("is empty")
NOT_TEXT = Unreadable("is not UTF-8 text")


class Files(Protocol):
    def skill_file(self, path: str) -> SkillFile | Unreadable: ...

    def text_file(self, path: str) -> SkillFile | Unreadable:
        """Any UTF-8 text, with the whole of it as the body."""

    def identity(self, path: str) -> Hashable:
        """Equal for two paths to one file or folder, by a link or in another letter case."""

    def is_link(self, path: str) -> bool: ...

    def real_path(self, path: str) -> str: ...

    def exists(self, path: str) -> bool: ...

    def matching(self, pattern: str) -> list[str]:
        """The first paths that a shell's glob gives."""

    def opening(self, path: str) -> str:
        """The first characters of a regular file; empty for anything else."""


class SettingsStore(Protocol):
    def settings_files(self, host: Host) -> list[SettingsFile]:
        """Lowest layer first."""

    def save_setting(self, host: Host, key: str, value: object) -> None:
        """Write one global setting, or raise SettingsError."""


class Monitor(Protocol):
    def still_working(self) -> None:
        """Called often during long work, so that a busy sidecar is not taken for a frozen one."""

    def log_skipped(self, error: Exception) -> None:
        """Leave a trace of an entry that could not be judged."""


class Diagnostics(NamedTuple):
    """What `doctor` can learn only from a running session."""

    room: ContextLimits
    # The budget and what limits it, in words.
    budget: str
    # The last summary was an extension's own, so the summariser was not asked what is finished.
    has_foreign_summary: bool


class Tools(Protocol):
    def audit(self, host: Host, settings: Settings) -> str:
        """The audit of this session's file."""

    def doctor(self, host: Host, configuration: Configuration, facts: Diagnostics) -> str: ...


class Services(NamedTuple):
    files: Files
    settings: SettingsStore
    monitor: Monitor
    tools: Tools
    # Takes a hint's name. True the first time that this user's Pi asks, and never again.
    claim_hint: Callable[[Host, str], bool]
