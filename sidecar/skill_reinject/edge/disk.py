"""Skills and settings, on the real file system."""

import logging
import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from math import inf
from typing import Any

from ..core.files import Unreadable
from ..core.skill_format import SkillFile
from ..core.text import unix_lines
from ..protocol import Host
from ..settings import Layer, SettingsError, SettingsFile
from . import settings_file
from .file_cache import FileCache, Stamp, stamp_of
from .log import where
from .reading import read_start, read_whole

OPENING_BYTES = 80
EVENTS_BETWEEN_SWEEPS = 200
log = logging.getLogger(__name__)


def settings_paths(agent_dir: str, project_dir: str | None) -> dict[Layer, str]:
    folders: dict[Layer, str | None] = {"global": agent_dir, "project": project_dir}
    return {
        layer: os.path.join(folder, settings_file.FILE_NAME)
        for layer, folder in folders.items()
        if folder
    }


class Disk:
    def __init__(self, on_progress: Callable[[], None] = lambda: None) -> None:
        self._on_progress = on_progress
        self._events = 0
        self._stamps: dict[str, Stamp | type[Exception]] = {}
        self._skills = FileCache(self._load_skill, self._stamp)
        self._texts = FileCache(_load_text, self._stamp)
        self._settings = FileCache(self._load_settings, stamp_of)
        self._last_good: dict[str, dict[str, Any]] = {}

    def look_again(self) -> None:
        """Until this is called, each skill is asked about once. A disk can be slow."""
        self._stamps = {}
        self._events += 1
        if self._events % EVENTS_BETWEEN_SWEEPS == 0:
            self._skills.sweep()
            self._texts.sweep()

    def still_working(self) -> None:
        self._on_progress()

    def pass_over(self, error: Exception) -> None:
        log.error("an entry could not be judged, and was passed over: %s", where(error))

    def skill_file(self, path: str) -> SkillFile | Unreadable:
        return self._skills.get(path)

    def text_file(self, path: str) -> SkillFile | Unreadable:
        return self._texts.get(path)

    def identity(self, path: str) -> Hashable:
        stamp = self._stamp(path)
        # Some network disks give every file the number 0.
        if isinstance(stamp, Stamp) and stamp.inode:
            return stamp.device, stamp.inode
        return path if "\0" in path else os.path.normcase(os.path.realpath(path))

    def opening(self, path: str) -> str:
        start = read_start(path, OPENING_BYTES)
        if isinstance(start, Unreadable):
            return ""
        return unix_lines(start.decode("utf-8-sig", "ignore")).strip()

    def settings_files(self, host: Host) -> list[SettingsFile]:
        files = self.layers(host.agent_dir, host.project_dir) if host.has_settings_files else []
        return [*files, SettingsFile("host", "the program that runs Pi", host.given_settings)]

    def layers(self, agent_dir: str, project_dir: str | None) -> list[SettingsFile]:
        paths = settings_paths(agent_dir, project_dir)
        return [SettingsFile(layer, p, *self._settings.get(p)) for layer, p in paths.items()]

    def save_setting(self, host: Host, key: str, value: object) -> None:
        if not host.has_settings_files:
            raise SettingsError(f"The program that runs Pi keeps its settings. Set {key} there.")
        path = settings_paths(host.agent_dir, None)["global"]
        settings_file.save(path, key, value)
        # Two saves within one tick of the file system's clock can look the same to stat.
        self._settings.drop(path)

    def claim_hint(self, host: Host, name: str) -> bool:
        if not host.has_settings_files:
            return False
        try:
            with open(os.path.join(host.agent_dir, f"skill-reinject-{name}-shown"), "x"):
                return True
        except OSError:
            return False

    def _stamp(self, path: str) -> Stamp | type[Exception]:
        if path not in self._stamps:
            self._on_progress()
            self._stamps[path] = stamp_of(path)
        return self._stamps[path]

    def _load_settings(self, path: str) -> tuple[dict[str, Any], str | None]:
        """A slip while editing must not switch the extension off in a running session."""
        try:
            self._last_good[path] = settings_file.read(path)
        except SettingsError as error:
            return self._last_good.get(path, {}), str(error)
        return self._last_good[path], None

    def _load_skill(self, path: str) -> SkillFile | Unreadable:
        content, stamp = read_whole(path), self._stamp(path)
        if isinstance(content, Unreadable):
            return content
        # A package manager can set the first of these back, but not the second.
        changed_ns = max(stamp.modified_ns, stamp.changed_ns) if isinstance(stamp, Stamp) else inf
        return SkillFile(content.decode(errors="replace"), changed_at=changed_ns / 1e6)


def _load_text(path: str) -> SkillFile | Unreadable:
    content = read_whole(path)
    if isinstance(content, Unreadable):
        return content
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:
            return SkillFile(content.decode(), plain=True)
    return Unreadable("is not UTF-8 text")
