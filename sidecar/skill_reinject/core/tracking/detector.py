"""Judge entries by today's registry and disk, and keep the findings so that they can be stored."""

from ...protocol import Json, RegisteredSkill
from ...stored import Glance, ListedFile, Load, Read
from .. import paths
from ..services import NOT_TEXT, Unreadable
from ..skill_format import SkillFile
from . import coverage, documents, message_loads, tool_loads
from .calls import ToolCall
from .item import Item
from .item_index import ItemIndex
from .registry import Registry
from .replay import Said, Source
from .state import SessionState


def is_result_wanted(registry: Registry, tool: str, arguments: Json) -> bool:
    """Any tool's output may hold a skill or a reference. But `read` says which file it shows."""
    if tool != "read":
        return True
    path = registry.resolve(str(arguments.get("path")))
    return paths.is_document(path) or registry.may_be_a_skill(path) or bool(registry.pinned_paths)


class RegistryDetector:
    def __init__(self, registry: Registry) -> None:
        self.reads: list[Read] = []
        self._registry = registry
        self._known = ItemIndex(registry)

    def message(self, state: SessionState, source: Source, said: Said) -> Read | None:
        finding = _Finding(state, source, self._registry, self._known)
        for skill, file, filled in message_loads.skills_in(self._registry, said, source.time):
            text = {"form": "filled" if filled else "exact", "file": file, "shown": filled}
            finding.add(loads=[finding.skill(skill, said.via).model_copy(update=text)])
        return self._keep(finding.read)

    def tool_result(
        self, state: SessionState, source: Source, calls: list[ToolCall]
    ) -> Read | None:
        finding = _Finding(state, source, self._registry, self._known)
        for call in calls:
            finding.judge(call, outer=calls[0])
        return self._keep(finding.read)

    def _keep(self, read: Read | None) -> Read | None:
        self.reads += [read] if read else []
        return read


class _Finding:
    """What one entry loaded. Each part counts at once, as one output may hold a skill's files."""

    def __init__(
        self, state: SessionState, source: Source, registry: Registry, known: ItemIndex
    ) -> None:
        self.read: Read | None = None
        self._ledger = state
        self._source = source
        self._registry = registry
        self._known = known

    def add(self, **more: list[Load] | list[Glance] | list[ListedFile] | list[str]) -> None:
        nothing = Read(source=self._source.id)
        read = self.read or nothing
        self.read = read.model_copy(update={k: getattr(read, k) + v for k, v in more.items()})
        part = nothing.model_copy(update=more)
        self._ledger = self._ledger.with_read(part, self._source.time, None)

    @property
    def known(self) -> ItemIndex:
        self._known.follow(self._ledger)
        return self._known

    def judge(self, call: ToolCall, outer: ToolCall) -> None:
        for skill in self._skills_shown_by(call):
            self._note_shown(self.skill(skill, outer.tool), call, outer)
        for path in self.known.paths_named_by(call):
            if not self._has_loaded(path):
                self._judge_path(path, call, outer)

    def skill(self, skill: RegisteredSkill, via: str) -> Load:
        """Its load, as yet without a text. Here a new item gets its key."""
        registered = self._registry.at(skill.location) == skill
        is_trusted = registered or self._source.by == "message"
        item = self.known.item_at(skill.location)
        key = item.key if item else self._ledger.key_for(skill.location, skill.name * is_trusted)
        senders = documents.skills_that_send_to(skill.name, skill.location, self.known)
        return Load(
            key=key,
            name=skill.name,
            location=skill.location,
            via=via,
            by=self._source.by,
            registered=registered,
            owners=[sender.key for sender in senders if registered],
        )

    def _has_loaded(self, path: str) -> bool:
        item = self.read and self.known.item_at(path)
        return bool(item and self.read and item.key in [load.key for load in self.read.loads])

    def _skills_shown_by(self, call: ToolCall) -> list[RegisteredSkill]:
        registry = self._registry
        if call.tool != "read":
            return tool_loads.quoted_in(registry, call)
        if not (call.output and call.path):
            return []
        path = registry.resolve(call.path)
        if not registry.may_be_a_skill(path):
            return []
        shown = (call.is_nested and registry.file(path)) or SkillFile(call.output)
        if registered := registry.at(path) or (shown.frontmatter and registry.with_text(shown)):
            return [registered]
        item = self.known.item_at(path)
        if item and item.tracked and item.trusted:
            skill = RegisteredSkill(name=item.name, location=item.location)
            return [skill] if item.kind == "skill" else []
        text = registry.text(path)
        is_a_reference = text and documents.owners_of(path, text, self.known, registry)
        if is_a_reference or not paths.is_skill_file(path):
            return []
        name = (registry.file(path) or shown).name_at(path)
        return [RegisteredSkill(name=name, location=path)]

    def _judge_path(self, path: str, call: ToolCall, outer: ToolCall) -> None:
        registry, item = self._registry, self.known.item_at(path)
        skill = item if item and item.kind == "skill" else None
        is_registered = registry.may_be_a_skill(path) and bool(registry.at(path))
        above = [] if skill or is_registered else list(self.known.skills_above(path))
        self._note_uses([owner for owner, _ in above])
        if skill and skill.tracked and call.tool in ("write", "edit"):
            as_known = RegisteredSkill(name=skill.name, location=skill.location)
            self._note_change(self.skill(as_known, outer.tool), call)
        elif not (is_registered or (skill and skill.trusted)):
            self._judge_file(path, call, outer)
        if above and not self._has_loaded(path) and self._shows_the_start(call, path):
            for owner, inside in above:
                if inside not in owner.shown.listed:
                    self.add(listed=[ListedFile(key=owner.key, path=inside)])

    def _judge_file(self, path: str, call: ToolCall, outer: ToolCall) -> None:
        """A file that is no skill: a reference, a pinned file, the plan, or none of ours."""
        registry, item = self._registry, self.known.item_at(path)
        is_pinned = registry.is_pinned_by_path(path) or bool(item and item.has_pin)
        if not (is_pinned or paths.is_document(path)):
            return
        file = registry.text(path)
        written = tool_loads.written_by(call, "file", file)
        how = "written" if written else "edited" if call.tool in ("write", "edit") else "read"
        owners, plan = [], None
        if file and paths.is_document(path):
            plan = documents.plan_claim(path, file, how, self._ledger.runs, registry)
            owners = documents.owners_of(path, file, self.known, registry) if how == "read" else []
        is_kept = bool(item and item.kind == "file" and item.tracked)
        if not (owners or plan or is_kept or (is_pinned and how != "edited")):
            return
        location = paths.portable(path, registry.host.cwd)
        name = reference_name(path, owners[0]) if owners else location.removeprefix("./")
        load = Load(
            key=item.key if item else location,
            name=item.name if item and is_kept else name,
            location=location,
            kind="file",
            via=outer.tool,
            by=self._source.by,
            owners=[owner.key for owner in owners],
            plan=plan,
        )
        if how != "read":
            self._note_change(load, call)
        elif self._note_shown(load, call, outer, is_pinned):
            self._note_uses([*owners, *(item.owners if item else ())])

    def _note_change(self, load: Load, call: ToolCall) -> None:
        """The model's own `write` or `edit`."""
        file = self._registry.content(self._registry.absolute(load.location), load.kind)
        written = tool_loads.written_by(call, load.kind, _readable(file))
        if written and written.body:
            self.add(
                loads=[load.model_copy(update={"form": "written", "file": written.fingerprint})]
            )
            return
        # Only beside a filter does it matter whose change it was.
        edits = call.edits if self._registry.can_filter and not call.is_nested else []
        if edits or load.plan:
            self.add(loads=[load.model_copy(update={"form": "edited", "edits": edits})])

    def _note_shown(
        self, load: Load, call: ToolCall, outer: ToolCall, is_pinned: bool = False
    ) -> bool:
        """Returns whether the call showed enough of the file for a use."""
        path = self._registry.absolute(load.location)
        content = self._registry.content(path, load.kind)
        file = _readable(content)
        is_newer = bool(file and file.changed_at > self._source.time)
        may_be_filtered = self._registry.can_filter and not is_newer
        copy = tool_loads.copy_in(outer, load.kind, file, may_be_filtered)
        if not file:
            is_shown = call.tool == "read" and not call.is_nested
            # A tool prints this character for each byte that is no UTF-8.
            is_a_use = is_shown or (content == NOT_TEXT and "\ufffd" in call.output)
        else:
            is_a_use = copy.form != "part" or (is_pinned and self._shows_the_start(call, path))
            is_a_use = is_a_use or self._adds_up_to_a_use(load.key, call, file)
        if copy.form == "part" and is_newer:
            copy = copy._replace(file=copy.shown)  # It is a part of some earlier version.
        if is_a_use and call.output:
            self.add(loads=[load.model_copy(update=copy._asdict())])
        return is_a_use

    def _adds_up_to_a_use(self, key: str, call: ToolCall, file: SkillFile) -> bool:
        if self._registry.can_filter and not coverage.is_a_stub(file.body, call.shown):
            return True
        earlier = self._ledger.glances_of(key).lines
        lines = tool_loads.glance_by(call, file, earlier)
        if lines and len(lines) > len(earlier):
            self.add(glances=[Glance(key=key, lines=lines)])
        return lines is None

    def _note_uses(self, skills: list[Item]) -> None:
        """Work inside one skill's folder would otherwise store an entry for every call."""
        for key in dict.fromkeys(skill.key for skill in skills):
            if not self._ledger.is_freshest(key):
                self.add(used=[key])

    def _shows_the_start(self, call: ToolCall, path: str) -> bool:
        """Whether the call showed the model this file, as opposed to running or writing it."""
        if call.tool == "read" and not call.is_nested:
            return True
        opening = self._registry.files.opening(path)
        return bool(opening) and opening in call.shown


def reference_name(path: str, skill: Item) -> str:
    inside = paths.relative(path, paths.folder_of(skill.location))
    return f"{skill.name}/{inside or paths.last_part(path)}"


def _readable(content: SkillFile | Unreadable) -> SkillFile | None:
    return content if isinstance(content, SkillFile) else None
