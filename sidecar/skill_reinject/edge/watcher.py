"""Say when a watched file may have changed. Decisions never rely on it: they `stat`."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from ..core.paths import SKILL_FILE

# Each folder costs two threads, and one of the few inotify instances that a user may have.
MAX_FOLDERS = 12
# Without this filter, our own reads would come back as events.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]
log = logging.getLogger(__name__)


class Watcher(events.FileSystemEventHandler):
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._observer = Observer()
        self._observer.start()
        self._files: list[str] = []
        self._relevant: set[str] = set()
        self._watches: dict[Path, ObservedWatch] = {}
        self._changed = False
        self._folders_changed = False

    def watch(self, files: list[str]) -> None:
        """The most important come first. A change past the limit is seen at the next event."""
        files = list(dict.fromkeys(files))[:MAX_FOLDERS]
        if files == self._files and not self._changed:
            return
        # A watch does not follow a folder that has been moved or made anew.
        start_over = self._folders_changed
        self._changed = self._folders_changed = False
        self._files = files
        paths = _with_link_targets(files)
        self._relevant = {str(part) for path in paths for part in (path, *path.parents)}
        wanted = dict.fromkeys(folder for path in paths for folder in _folders_to_watch(path))
        folders = set(list(wanted)[:MAX_FOLDERS])
        for folder in list(self._watches):
            if start_over or folder not in folders:
                self._observer.unschedule(self._watches.pop(folder))
        for folder in folders - self._watches.keys():
            try:
                self._watches[folder] = self._observer.schedule(
                    self, str(folder), event_filter=_CHANGES
                )
            except OSError as error:
                log.warning("cannot watch a folder: %s", error.strerror)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if event.src_path in self._relevant or event.dest_path in self._relevant:
            self._folders_changed |= event.is_directory
            self._changed = True
            self._on_change()

    def close(self) -> None:
        self._observer.stop()


def _with_link_targets(files: list[str]) -> list[Path]:
    """A link's target changes without an event in the link's folder."""
    paths = []
    for file in files:
        if "\0" not in file:
            paths += [Path(file), Path(os.path.realpath(file))]
    return paths


def _folders_to_watch(file: Path) -> list[Path]:
    """The nearest folder that exists, and for a skill the one above, which sees it moved."""
    existing = [folder for folder in file.parents if os.path.isdir(folder)]
    if file.name == SKILL_FILE and file.parent in existing:
        return existing[:2]
    return existing[:1]
