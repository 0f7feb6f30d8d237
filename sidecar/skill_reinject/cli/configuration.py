"""The settings as the command line sees them: from the files alone, with no session."""

from pathlib import Path

from ..edge.settings_store import SettingsOnDisk
from ..places import Places
from ..settings import Configuration


def configuration_for(project: Path, places: Places) -> Configuration:
    return Configuration(SettingsOnDisk().layers(*places.settings_folders(project)), {})
