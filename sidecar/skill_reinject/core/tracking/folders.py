"""The tracked skills' files and folders, indexed so that a call is checked quickly."""

from collections.abc import Hashable, Iterator

from ...stored import ListedFile
from .. import paths
from . import tool_loads
from .fold import ToolCall
from .registry import NameIndex, Registry


class Folders:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._identity = registry.files.identity
        self._names = NameIndex()
        self._files: dict[Hashable, str] = {}
        self._folders: dict[Hashable, str] = {}
        self._above: dict[str, list[tuple[str, str]]] = {}

    def add(self, tracked_as: str, location: str) -> None:
        """The two differ once the skill has moved."""
        self._files[self._identity(location)] = tracked_as
        # A standalone skill shares its folder with unrelated files.
        if paths.is_skill_file(location):
            self._folders[self._identity(paths.folder_of(location))] = tracked_as
            self._above = {}
            self._names.add(paths.short_name(location), location)

    def skill_at(self, path: str) -> str | None:
        return self._files.get(self._identity(path))

    def paths_named_by(self, call: ToolCall) -> list[str]:
        """Those of its words that may be paths under a skill's folder, or pinned by a setting."""
        registry = self._registry
        if call.tool == "read":
            return [registry.resolve(path)] if (path := tool_loads.read_path(call)) else []
        mentioned = self._names.mentioned_in(tool_loads.arguments_of(call))
        if not (mentioned or registry.pinned_paths):
            return []
        words = tool_loads.words_of(call)
        named = {registry.resolve(word) for word in words}
        # The command may have changed into the skill's folder.
        entered = [path for path in named if self._identity(path) in self._folders]
        named.update(paths.absolute(w, base, registry.host.home) for w in words for base in entered)
        return sorted(named)

    def owners_of(self, path: str) -> Iterator[ListedFile]:
        """The path as seen from the folder of each skill under which it lies."""
        for folder, location in self._skills_above(paths.folder_of(path)):
            if not self.skill_at(path):
                inside = paths.folder_of(location) + path[len(folder) :]
                yield ListedFile(location=location, path=inside)

    def _skills_above(self, folder: str) -> list[tuple[str, str]]:
        """Each skill whose folder this is or lies under, with that folder as it is spelled here."""
        if folder not in self._above:
            parent = paths.folder_of(folder)
            above = self._skills_above(parent) if parent != folder else []
            location = self._folders.get(self._identity(folder))
            self._above[folder] = [(folder, location), *above] if location else above
        return self._above[folder]
