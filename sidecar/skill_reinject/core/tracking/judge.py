"""Judge entries by today's registry and disk, and keep the findings so that they can be stored."""

from collections.abc import Hashable, Iterable, Mapping

from ...protocol import RegisteredSkill
from ...stored import Glance, Read, Reference, SkillLoad
from .. import paths
from ..skill_format import SkillFile
from ..text import unix_lines
from . import message_loads, tool_loads
from .fold import Said, ToolCall, load_of
from .ledger import Ledger
from .registry import NameIndex, Registry


class RegistryJudge:
    def __init__(self, registry: Registry) -> None:
        self.reads: list[Read] = []
        self._registry = registry
        self._places = _Places(registry)

    def message(self, source: str, said: Said) -> Read | None:
        loads = message_loads.loads_in(self._registry, said)
        if loads == [load_of(b, b.location, said.via) for b in said.blocks if b.location]:
            return None
        return self._keep(Read(source=source, skills=loads))

    def tool_result(self, ledger: Ledger, source: str, calls: list[ToolCall]) -> Read | None:
        loads: dict[str, SkillLoad] = {}
        glances: dict[str, Glance] = {}
        references: list[Reference] = []
        for call in calls:
            for skill, registered in self._skills_in(call, ledger):
                path, file = skill.location, self._registry.file(skill.location)
                load = tool_loads.load_by(calls[0], skill, registered, file)
                earlier = glances[path].lines if path in glances else ledger.glances.get(path, [])
                partial = file if load.excerpt else None
                if glance := partial and tool_loads.glance_by(call, path, partial, earlier):
                    glances[path] = glance
                elif file or not call.is_nested:
                    loads[path] = load
            references += self._references_in(call, ledger, loads)
        glances = {path: glance for path, glance in glances.items() if glance.lines}
        if not (loads or references or glances):
            return None
        read = Read(
            source=source,
            skills=list(loads.values()),
            references=references,
            glances=list(glances.values()),
        )
        return self._keep(read)

    def _keep(self, read: Read) -> Read:
        self.reads.append(read)
        return read

    def _skills_in(self, call: ToolCall, ledger: Ledger) -> list[tuple[RegisteredSkill, bool]]:
        """Each with whether Pi has registered it."""
        if call.tool != "read":
            return [(skill, True) for skill in tool_loads.quoted_in(self._registry, call)]
        if not call.output or (given := tool_loads.read_path(call)) is None:
            return []
        path = self._registry.resolve(given)
        if registered := self._registry.at(path):
            return [(registered, True)]
        self._places.follow(ledger.skills)
        if known := ledger.skills.get(self._places.skill_at(path) or ""):
            skill = RegisteredSkill(name=known.name, location=known.location)
            return [] if known.plain else [(skill, False)]
        if not paths.is_skill_file(path):
            return []
        name = (self._registry.file(path) or SkillFile(call.output)).name_at(path)
        return [(RegisteredSkill(name=name, location=path), False)]

    def _references_in(
        self, call: ToolCall, ledger: Ledger, loads: Mapping[str, SkillLoad]
    ) -> list[Reference]:
        if not (ledger.skills or loads):
            return []
        self._places.follow(ledger.skills)
        self._places.add(loads)
        references = []
        for found in self._files_read(call):
            owner = ledger.skills.get(found.location)
            is_new = found.path not in owner.references if owner else found.location in loads
            if is_new and found not in references:
                references.append(found)
        return references

    def _files_read(self, call: ToolCall) -> list[Reference]:
        if (path := tool_loads.read_path(call)) is not None:
            return self._places.owners_of(self._registry.resolve(path))
        if not call.output:
            return []
        mentioned = self._places.folder_names.mentioned_in(tool_loads.arguments_of(call))
        if not mentioned:
            return []
        host, output = self._registry.host, unix_lines(call.output)
        # The command may have changed into the skill's folder.
        bases = [host.cwd, *map(paths.folder_of, mentioned)]
        words = tool_loads.words_of(call)
        named = {paths.absolute(word, base, host.home) for word in words for base in bases}
        opening = self._registry.files.opening
        shown = [path for path in sorted(named) if (start := opening(path)) and start in output]
        return [found for path in shown for found in self._places.owners_of(path)]


class _Places:
    """The tracked skills' files and folders, so that no call has to be held against each."""

    def __init__(self, registry: Registry) -> None:
        self.folder_names = NameIndex()
        self._identity = registry.files.identity
        self._followed: Mapping[str, object] = {}
        self._known: set[str] = set()
        self._files: dict[Hashable, str] = {}
        self._folders: dict[Hashable, str] = {}

    def follow(self, skills: Mapping[str, object]) -> None:
        if skills is not self._followed:
            self._followed = skills
            self.add(sorted(skills.keys() - self._known))

    def add(self, locations: Iterable[str]) -> None:
        for location in locations:
            self._known.add(location)
            self._files[self._identity(location)] = location
            # A standalone skill shares its folder with unrelated files.
            if paths.is_skill_file(location):
                self._folders[self._identity(paths.folder_of(location))] = location
                self.folder_names.add(paths.short_name(location), location)

    def skill_at(self, path: str) -> str | None:
        return self._files.get(self._identity(path))

    def owners_of(self, path: str) -> list[Reference]:
        """The path as seen from the folder of each skill under which it lies."""
        owners, folder = [], path
        while self._folders and (parent := paths.folder_of(folder)) != folder:
            folder = parent
            location = self._folders.get(self._identity(folder))
            if location and self._identity(path) != self._identity(location):
                inside = paths.folder_of(location) + path[len(folder) :]
                owners.append(Reference(location=location, path=inside))
        return owners
