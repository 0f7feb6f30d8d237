"""The documents that the tracked skills name, and which of them a tool showed whole."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...protocol import RegisteredSkill
from ...stored import SkillLoad
from .. import paths
from ..mentions import places_of
from ..skill_format import SkillFile
from . import coverage, tool_loads
from .fold import ToolCall
from .registry import Registry


class Owner(NamedTuple):
    name: str
    tracked_as: str
    # Where the skill is now.
    location: str


def name_of(path: str, skill_name: str, skill_location: str) -> str:
    inside = paths.relative(path, paths.folder_of(skill_location))
    return f"{skill_name}/{inside or paths.last_part(path)}"


class References:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        # The skills of each document that is named.
        self._owners: dict[str, dict[Owner, None]] = defaultdict(dict)
        # The files whose text may name documents. They are searched when an output comes.
        self._unsearched: list[tuple[str, Owner]] = []
        self._added: set[tuple[str, Owner]] = set()

    def add(self, location: str, owner: Owner) -> None:
        """Takes a skill's own file, or one of its references."""
        if (location, owner) not in self._added:
            self._added.add((location, owner))
            self._unsearched.append((location, owner))

    def shown_by(self, call: ToolCall) -> Iterator[SkillLoad]:
        """Judged by the text, so the tool and the path that it was given do not matter."""
        if not call.output:
            return
        output, checked = tool_loads.shown_by(call), set[str]()
        # A document that is found may name others, which the same output may hold.
        while unchecked := [path for path in self._named() if path not in checked]:
            checked.update(unchecked)
            for path in unchecked:
                file = self._registry.text(path)
                if file and file.body and _is_whole_in(output, file):
                    yield self._load(call, path, file)

    def _load(self, call: ToolCall, path: str, file: SkillFile) -> SkillLoad:
        owners = list(self._owners[path])
        for owner in owners:
            self.add(path, owner)
        name = name_of(path, owners[0].name, owners[0].location)
        load = tool_loads.load_by(call, RegisteredSkill(name=name, location=path), True, file)
        locations = [owner.tracked_as for owner in owners]
        return load.model_copy(update={"kind": "reference", "owners": locations})

    def _named(self) -> list[str]:
        for location, owner in self._unsearched:
            for path in self._documents_named_by(location, owner):
                self._owners[path][owner] = None
        self._unsearched = []
        return list(self._owners)

    def _documents_named_by(self, location: str, owner: Owner) -> Iterator[str]:
        registry = self._registry
        is_the_skill = location == owner.location
        file = registry.file(location) if is_the_skill else registry.text(location)
        # A pasted block can point at any file.
        if not file or (is_the_skill and not (registry.at(location) or file.is_skill)):
            return
        for spelling in file.named_documents:
            for place in places_of(spelling, owner.location, location, registry.host.home):
                path = registry.files.in_any_case(place)
                if path and path not in (location, owner.location) and not registry.at(path):
                    yield path


def _is_whole_in(output: str, file: SkillFile) -> bool:
    if len(output) < len(file.body):
        return False
    if file.fingerprint.found_in(output):
        return True
    has_lines = "\n" in file.body and file.body.partition("\n")[0] in output
    return has_lines and coverage.is_whole_with_anchors(file.body, output)
