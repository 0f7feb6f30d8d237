"""Judge entries by today's registry and disk, and keep the findings so that they can be stored."""

from collections.abc import Iterator, Mapping

from ...protocol import RegisteredSkill
from ...stored import Glance, ListedFile, Read, SkillLoad
from .. import paths
from ..skill_format import SkillFile
from . import message_loads, tool_loads
from .fold import Said, ToolCall, load_of
from .folders import Folders
from .ledger import Ledger
from .lifecycle import Tracked
from .references import Owner, References
from .registry import Registry
from .resolve import locate_skill


class RegistryJudge:
    def __init__(self, registry: Registry) -> None:
        self.reads: list[Read] = []
        self._registry = registry
        self._folders = Folders(registry)
        self._references = References(registry)
        self._followed: Mapping[str, Tracked] = {}

    def message(self, source: str, said: Said) -> Read | None:
        loads = message_loads.loads_in(self._registry, said)
        if loads == [load_of(b, b.location, said.via) for b in said.blocks if b.location]:
            return None
        return self._keep(Read(source=source, skills=loads))

    def tool_result(self, ledger: Ledger, source: str, calls: list[ToolCall]) -> Read | None:
        self._follow(ledger.skills)
        loads, glances = self._skill_loads(ledger, calls)
        for load in loads.values():
            self._add_skill(Owner(load.name, load.location, load.location), load.registered)
        # The indexes may still hold a skill that has been forgotten since.
        tracked = ledger.skills.keys() | loads.keys() if loads else ledger.skills.keys()
        used: list[str] = []
        # Every call has the outer one's output. The last says whether a script printed it.
        for load in self._references.shown_by(calls[-1]._replace(tool=calls[0].tool)):
            if owners := [owner for owner in load.owners if owner in tracked]:
                loads[load.location] = load.model_copy(update={"owners": owners})
                used += owners
        listed: list[ListedFile] = []
        for call in calls:
            for path in self._folders.paths_named_by(call):
                inside = [f for f in self._folders.owners_of(path) if f.location in tracked]
                used += [found.location for found in inside]
                if path not in loads and self._shows(call, path, is_inside=bool(inside)):
                    listed += [f for f in inside if f not in listed and _is_new(f, ledger, loads)]
                    loads |= {load.location: load for load in self._pinned_file(calls[0], path)}
        # Work inside one skill's folder would otherwise store an entry for every call.
        used = [location for location in dict.fromkeys(used) if not ledger.is_freshest(location)]
        if not (loads or listed or glances or used):
            return None
        read = Read(
            source=source,
            skills=list(loads.values()),
            listed=listed,
            glances=glances,
            used=used,
        )
        return self._keep(read)

    def _keep(self, read: Read) -> Read:
        self.reads.append(read)
        return read

    def _follow(self, skills: Mapping[str, Tracked]) -> None:
        """Index what has come to be tracked since the last call."""
        if skills is self._followed:
            return
        for location in sorted(skills.keys() - self._followed.keys()):
            item = skills[location]
            if item.kind == "skill":
                skill = locate_skill(item, self._registry)
                self._add_skill(Owner(item.name, location, skill.location), skill.trusted)
            for owner in filter(None, map(skills.get, item.owners)):
                now_at = locate_skill(owner, self._registry).location
                self._references.add(location, Owner(owner.name, owner.location, now_at))
        self._followed = skills

    def _add_skill(self, skill: Owner, is_trusted: bool) -> None:
        self._folders.add(skill.tracked_as, skill.location)
        # A stranger's file must not lead us to other files.
        if is_trusted:
            self._references.add(skill.location, skill)

    def _skill_loads(
        self, ledger: Ledger, calls: list[ToolCall]
    ) -> tuple[dict[str, SkillLoad], list[Glance]]:
        loads: dict[str, SkillLoad] = {}
        glances: dict[str, Glance] = {}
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
        return loads, [glance for glance in glances.values() if glance.lines]

    def _skills_in(self, call: ToolCall, ledger: Ledger) -> list[tuple[RegisteredSkill, bool]]:
        """Each with whether Pi has registered it."""
        registry = self._registry
        if call.tool != "read":
            return [(skill, True) for skill in tool_loads.quoted_in(registry, call)]
        if not call.output or (given := tool_loads.read_path(call)) is None:
            return []
        path = registry.resolve(given)
        if not tool_loads.may_be_a_skill(registry, path):
            return []
        shown = (call.is_nested and registry.file(path)) or SkillFile(call.output)
        if registered := registry.at(path) or (shown.frontmatter and registry.with_text(shown)):
            return [(registered, True)]
        if known := ledger.skills.get(self._folders.skill_at(path) or ""):
            return [(RegisteredSkill(name=known.name, location=known.location), False)]
        if not paths.is_skill_file(path):
            return []
        name = (registry.file(path) or shown).name_at(path)
        return [(RegisteredSkill(name=name, location=path), False)]

    def _shows(self, call: ToolCall, path: str, is_inside: bool) -> bool:
        """Whether the call showed the model this file, as opposed to running or writing it."""
        if not (is_inside or self._registry.is_pinned_by_path(path)):
            return False
        if call.tool == "read" and not call.is_nested:
            return True
        opening = self._registry.files.opening(path)
        return bool(opening) and opening in tool_loads.shown_by(call)

    def _pinned_file(self, outer: ToolCall, path: str) -> Iterator[SkillLoad]:
        registry = self._registry
        if registry.is_pinned_by_path(path) and not registry.at(path):
            location = paths.portable(path, registry.host.cwd)
            named = RegisteredSkill(name=location.removeprefix("./"), location=location)
            load = tool_loads.load_by(outer, named, False, registry.text(path))
            yield load.model_copy(update={"kind": "file"})


def _is_new(found: ListedFile, ledger: Ledger, loads: Mapping[str, SkillLoad]) -> bool:
    owner = ledger.skills.get(found.location)
    return found.path not in loads and not (owner and found.path in owner.listed_files)
