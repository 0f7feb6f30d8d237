"""The layers of settings, on the real file system."""

import os
from typing import Any

from ..protocol import Host
from ..settings import Layer, SettingsError, SettingsFile
from . import settings_file
from .file_cache import FileCache, stamp_of


def settings_paths(agent_dir: str, project_dir: str | None) -> dict[Layer, str]:
    folders: dict[Layer, str | None] = {"global": agent_dir, "project": project_dir}
    return {
        layer: os.path.join(folder, settings_file.FILE_NAME)
        for layer, folder in folders.items()
        if folder
    }


class SettingsOnDisk:
    def __init__(self) -> None:
        self._settings = FileCache(self._load_settings, stamp_of)
        self._last_good: dict[str, dict[str, Any]] = {}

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

    def _load_settings(self, path: str) -> tuple[dict[str, Any], str | None]:
        """A typo while editing must not switch the extension off in a running session."""
        try:
            self._last_good[path] = settings_file.read(path)
        except SettingsError as error:
            return self._last_good.get(path, {}), str(error)
        return self._last_good[path], None
