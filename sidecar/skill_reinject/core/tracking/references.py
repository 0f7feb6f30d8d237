"""The documents that the tracked skills name, and which of them a tool showed whole."""

from collections import defaultdict
from collections.abc import Iterator

from ...protocol import RegisteredSkill
from ...stored import SkillLoad
from .. import paths
from ..skill_format import SkillFile
from . import coverage, tool_loads
from .fold import ToolCall
from .registry import Registry


def name_of(path: str, skill_name: str, skill_location: str) -> str:
    inside = paths.relative(path, paths.folder_of(skill_location))
    return f"{skill_name}/{inside or paths.last_part(path)}"


class References:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        # For each document that is named: the names of its skills, by their locations.
        self._owners: dict[str, dict[str, str]] = defaultdict(dict)
        self._searched: set[tuple[str, str]] = set()

    def add_skill(self, name: str, location: str) -> None:
        """Only for a trusted one. A stranger's file must not lead us to other files."""
        file = self._registry.file(location)
        if file and (self._registry.at(location) or file.is_skill):
            self._add_names(file, location, name, location)

    def add_reference(self, path: str, owner_name: str, owner: str) -> None:
        if file := self._registry.text(path):
            self._add_names(file, path, owner_name, owner)

    def shown_by(self, call: ToolCall) -> Iterator[SkillLoad]:
        """Judged by the text, so the tool and the path that it was given do not matter."""
        unchecked = list(self._owners) if call.output else []
        output = tool_loads.shown_by(call) if unchecked else ""
        while unchecked:
            path = unchecked.pop(0)
            file = self._registry.text(path)
            if not (file and file.body and _is_whole_in(output, file)):
                continue
            owners, known = self._owners[path], len(self._owners)
            for owner, name in list(owners.items()):
                self.add_reference(path, name, owner)
            unchecked += list(self._owners)[known:]
            first, name = next(iter(owners.items()))
            named = RegisteredSkill(name=name_of(path, name, first), location=path)
            load = tool_loads.load_by(call, named, True, file)
            yield load.model_copy(update={"kind": "reference", "owners": list(owners)})

    def _add_names(self, file: SkillFile, location: str, owner_name: str, owner: str) -> None:
        if (location, owner) in self._searched:
            return
        self._searched.add((location, owner))
        registry = self._registry
        folders = dict.fromkeys(map(paths.folder_of, (owner, location)))
        for spelling in file.named_documents:
            for folder in folders:
                given = paths.absolute(spelling, folder, registry.host.home)
                path = registry.files.in_any_case(given)
                if path and path not in (location, owner) and not registry.at(path):
                    self._owners[path][owner] = owner_name


def _is_whole_in(output: str, file: SkillFile) -> bool:
    if len(output) < len(file.body):
        return False
    if file.fingerprint.found_in(output):
        return True
    has_lines = "\n" in file.body and file.body.partition("\n")[0] in output
    return has_lines and coverage.is_whole_with_anchors(file.body, output)
