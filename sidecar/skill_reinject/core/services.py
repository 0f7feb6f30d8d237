"""All that the core asks of the machine. The edge implements it."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, Protocol

from ..protocol import Filter, Host
from ..settings import Configuration, Settings, SettingsFile
from ..stored import Kind
from .budget.outlook import Outlook
from .file_text import FileText


class Unreadable(NamedTuple):
    cause: str
    missing: bool = False


# An editor leaves a file empty for a moment as it saves, so that is never a version of its text.
EMPTY = Unreadable("is empty")
NOT_TEXT = Unreadable("is not UTF-8 text")


class FolderEntry(NamedTuple):
    name: str
    is_folder: bool
    is_link: bool


class Files(Protocol):
    def read(self, path: str, kind: Kind) -> FileText | Unreadable: ...

    def identity(self, path: str) -> Hashable:
        """Returns a value that is equal for two paths to one file, as by a link or letter case."""

    def is_link(self, path: str) -> bool: ...

    def real_path(self, path: str) -> str: ...

    def exists(self, path: str) -> bool: ...

    def entries_in(self, folder: str) -> list[FolderEntry]:
        """Returns the folder's entries in the order of their names, or none if it is unreadable."""


class SettingsStore(Protocol):
    def settings_files(self, host: Host) -> list[SettingsFile]:
        """Returns the settings files that apply, the lowest layer first."""

    def save_setting(self, host: Host, key: str, value: object) -> None:
        """Writes one global setting, or raises SettingsError."""


class Monitor(Protocol):
    def still_working(self) -> None:
        """Tells the shim that the sidecar is busy and not frozen. Call it often in long work."""

    def log_skipped(self, error: Exception) -> None:
        """Logs an entry that could not be judged."""


class Diagnostics(NamedTuple):
    """What `doctor` can learn only from a running session."""

    outlook: Outlook
    # The name under which Pi looks in `compaction.modelOverrides`.
    selected_model: str
    # What the server has shown of its window, in words. It is empty if there is nothing.
    about_the_server: str
    # The last summary was an extension's own, so the summariser was not asked what is finished.
    has_foreign_summary: bool
    # The extensions that can filter, and those of them that the user trusts not to.
    filters: list[Filter]
    trusted: list[Filter]
    # The names of the items of which a `read` was filtered.
    filtered_items: list[str]


class Tools(Protocol):
    def audit(self, host: Host, settings: Settings, with_details: bool) -> str:
        """Returns the audit of this session's file."""

    def doctor(self, host: Host, configuration: Configuration, session: Diagnostics) -> str: ...


class Services(NamedTuple):
    files: Files
    settings: SettingsStore
    monitor: Monitor
    tools: Tools
    # Takes a hint's name. True the first time that this user's Pi asks, and never again.
    claim_hint: Callable[[Host, str], bool]
