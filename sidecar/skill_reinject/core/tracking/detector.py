"""Detect what an entry loaded, by today's registry and disk (SPEC.md, "Loads").

message_loads.py and tool_loads.py find the texts. This module decides which item each belongs to
and what role it gains, and collects the loads in a finding, which is then stored.
"""

from ...protocol import RegisteredSkill
from ...stored import DocumentClaim, Form, Load, Loader, Read
from .. import mentions, paths
from ..file_text import FileText
from ..text import count_lines
from . import coverage, documents, message_loads, references, tool_loads
from .calls import FILE_TOOLS, ToolCall
from .command_paths import NamedPath, paths_in_command
from .item import Item
from .item_index import ItemIndex
from .registry import Registry
from .replay import MessageText, Source, message_id
from .state import SessionState
from .texts import Texts


class RegistryDetector:
    def __init__(self, registry: Registry, texts: Texts) -> None:
        self.findings: list[Read] = []
        self._registry = registry
        self._texts = texts
        self._index = ItemIndex(registry)

    def in_message(self, state: SessionState, source: Source, message: MessageText) -> Read | None:
        detection = _Detection(state, source, self._registry, self._index, self._texts)
        detection.look_at_message(message)
        return self._keep(detection)

    def in_result(self, state: SessionState, source: Source, calls: list[ToolCall]) -> Read | None:
        detection = _Detection(state, source, self._registry, self._index, self._texts)
        for call in calls:
            detection.look_at_call(call)
        return self._keep(detection)

    def _keep(self, detection: "_Detection") -> Read | None:
        if not detection.loads and not detection.used:
            return None
        finding = Read(source=detection.source.id, loads=detection.loads, used=detection.used)
        self.findings.append(finding)
        return finding


class _Detection:
    """The work on one entry. A load counts at once, as an output may hold a skill and its files."""

    def __init__(
        self,
        state: SessionState,
        source: Source,
        registry: Registry,
        index: ItemIndex,
        texts: Texts,
    ) -> None:
        self.source = source
        self.loads: list[Load] = []
        self.used: list[str] = []
        self._state = state
        self._registry = registry
        self._unfollowed_index = index
        self._texts = texts

    @property
    def _index(self) -> ItemIndex:
        self._unfollowed_index.follow(self._state)
        return self._unfollowed_index

    @property
    def _made_at(self) -> float:
        """The earliest time at which the entry's text can have been taken from a file.

        A command that runs beside a `read` may change the file before the result is stored, and a
        queued `/skill:` is expanded long before its message is.
        """
        runs, source = self._state.runs, self.source
        times = [source.time, message_id(source.entry).time]
        if source.by == "model" and runs.last_answer:
            times.append(runs.last_answer.time)
        if source.by == "message" and runs.prompt_message and not runs.is_over:
            times.append(runs.prompt_message.time)
        return min(filter(None, times), default=0)

    def look_at_message(self, message: MessageText) -> None:
        registry = self._registry
        for found in message_loads.skills_in(message, self._made_at, registry):
            load = self._skill_load(found.skill).model_copy(
                update={"filled_digest": found.filled_digest}
            )
            self._add(load, "whole", found.text, message.whole)
        for path, file in message_loads.attachments_in(message, registry):
            claim: DocumentClaim | None = "own" if documents.may_be_a_document(path) else None
            if (claim or self._is_pinned(path)) and not self._is_a_skill(path):
                self._add(self._file_load(path, claim, owners=[]), "whole", file, message.whole)

    def look_at_call(self, call: ToolCall) -> None:
        for skill in self._skills_shown_by(call):
            self._add_if_used(self._skill_load(skill), call)
        for path in self._paths_named_by(call):
            if not self._has_loaded(path):
                self._look_at_path(path, call)

    # Which files the entry is about.

    def _skills_shown_by(self, call: ToolCall) -> list[RegisteredSkill]:
        skills = tool_loads.skills_in_output(call, self._registry)
        if call.tool != "read" or not call.path or not call.output:
            return skills
        own = self._skill_read_at(self._registry.resolve(call.path), call, skills)
        if own is None or own in skills:
            return skills
        return [own, *skills]

    def _skill_read_at(
        self, path: str, call: ToolCall, quoted: list[RegisteredSkill]
    ) -> RegisteredSkill | None:
        """Returns the skill that `read` was pointed at, even if it is not installed."""
        registry = self._registry
        if not registry.may_be_a_skill(path):
            return None
        if registered := registry.at(path):
            return registered
        item = self._index.item_at(path)
        if item and item.tracked and item.is_vouched_for:
            is_a_skill = item.kind == "skill"
            return RegisteredSkill(name=item.name, location=item.location) if is_a_skill else None
        if not paths.is_skill_file(path):
            return None

        file = registry.readable(path, "skill") or FileText(call.output)
        for skill in quoted:
            original = registry.readable(skill.location, "skill")
            if original and original.body == file.body:
                return None  # It is a copy of a registered skill, as in a worktree.
        as_text = registry.readable(path, "file")
        if as_text and references.owners_of(path, as_text, self._index, registry):
            return None
        return RegisteredSkill(name=file.name_at(path), location=path)

    def _paths_named_by(self, call: ToolCall) -> list[str]:
        registry = self._registry
        if call.tool in FILE_TOOLS:
            return [registry.resolve(call.path)] if call.path else []
        # Any file may be pinned, or be a skill's script. Otherwise only prose can matter.
        may_be_any_file = registry.has_pinned_paths or self._index.mentions_a_skills_folder(
            call.argument_text
        )
        named = paths_in_command(call, registry, only_prose=not may_be_any_file)
        return [found.path for found in named if self._may_store_name(found, call)]

    def _may_store_name(self, named: NamedPath, call: ToolCall) -> bool:
        """Whether we may store this path.

        A filter may hide a file's name, so a name that we got from a glob must have been shown.
        """
        if not named.is_expanded or not self._registry.has_filters:
            return True
        stem = paths.short_name(named.path)
        if stem in call.output:
            return True
        for skill in self._index.skills_that_say(stem):
            for observation in skill.state.observations:
                text = self._texts.get(observation.text_digest)
                if text and stem.lower() in text.searchable:
                    return True
        return False

    def _has_loaded(self, path: str) -> bool:
        item = self._index.item_at(path) if self.loads else None
        return item is not None and item.key in [load.key for load in self.loads]

    def _is_a_skill(self, path: str) -> bool:
        if self._registry.may_be_a_skill(path) and self._registry.at(path):
            return True
        item = self._index.item_at(path)
        return item is not None and item.kind == "skill" and item.is_vouched_for

    def _is_pinned(self, path: str) -> bool:
        item = self._index.item_at(path)
        return bool(item and item.has_pin) or self._registry.is_pinned_by_path(path)

    # What the call did with one of them.

    def _look_at_path(self, path: str, call: ToolCall) -> None:
        item = self._index.item_at(path)
        if item and item.kind == "skill" and item.tracked:
            self._look_at_skill(RegisteredSkill(name=item.name, location=item.location), call)
            if item.is_vouched_for:
                return
        elif self._is_a_skill(path):
            if skill := self._registry.at(path):
                self._add_if_reworded(skill, call)
            return
        self._add_uses([skill for skill, _ in self._index.skills_above(path)])
        if self._is_pinned(path) or paths.is_prose(path):
            self._look_at_file(path, call)

    def _look_at_skill(self, skill: RegisteredSkill, call: ToolCall) -> None:
        if call.is_write_or_edit:
            self._add_change(self._skill_load(skill), call)
        else:
            self._add_if_reworded(skill, call)

    def _add_if_reworded(self, skill: RegisteredSkill, call: ToolCall) -> None:
        """Adds a load if a command printed the whole skill, and a filter changed every line."""
        if not self._registry.has_filters or call.tool in FILE_TOOLS:
            return
        file = self._registry.readable(skill.location, "skill")
        if file and call.shown.startswith("---") and FileText(call.shown).lines == file.lines:
            self._add(self._skill_load(skill), "whole", file, call.output)

    def _look_at_file(self, path: str, call: ToolCall) -> None:
        """Adds the load, if any, of a file that is no skill: a reference, a pin or a document."""
        item = self._index.item_at(path)
        has_a_role = item is not None and item.kind == "file" and _has_a_role(item)
        is_pinned, is_markdown = self._is_pinned(path), documents.may_be_a_document(path)
        file = self._registry.readable(path, "file")

        written = self._written_by(call, path)
        if written and (is_markdown or is_pinned or has_a_role):
            load = self._file_load(path, "own" if is_markdown else None, owners=[])
            self._add(load, "written", written, call.written)
            return
        if self._has_changed(call, file) and (is_markdown or has_a_role):
            load = self._file_load(path, "edited" if is_markdown else None, owners=[])
            if is_markdown and not _says_what_it_changed(call, file):
                load = load.model_copy(update={"kinds": ["touched"]})
            self._add(load, "edited", file, "")
        if call.is_write_or_edit:
            return

        owners = []
        if file and paths.is_prose(path):
            owners = references.owners_of(path, file, self._index, self._registry)
        runs = self._state.runs
        is_named = is_markdown and documents.is_named_by_the_user(path, runs, self._registry)
        if not any([owners, is_named, is_pinned, has_a_role]):
            return
        load = self._file_load(path, "own" if is_named else None, owners)
        if self._add_if_used(load, call, is_pinned):
            self._add_uses([*owners, *(item.owners if item else ())])

    def _written_by(self, call: ToolCall, path: str) -> FileText | None:
        if self.source.by != "model":
            return None  # The user's `!` command is not the model's writing.
        return tool_loads.written_by(call, "file", self._registry.content(path, "file"))

    def _has_changed(self, call: ToolCall, file: FileText | None) -> bool:
        """Whether the model changed the file: with a file tool, or by a command that names it."""
        if call.tool in FILE_TOOLS:
            return call.is_write_or_edit
        answer = self._state.runs.last_answer
        if self.source.by != "model" or not file or not answer:
            return False
        # The entry's time is cut to a whole millisecond.
        return answer.time < file.changed_at <= self.source.time + 1

    # Making the loads.

    def _skill_load(self, skill: RegisteredSkill) -> Load:
        """Says which item a skill is, and who loaded it. A new item gets its key here."""
        is_registered = self._registry.at(skill.location) == skill
        by: Loader = self.source.by
        if is_registered and by == "model" and self._has_the_user_typed(skill):
            by = "message"  # The user typed its command where Pi does not expand it.
        if item := self._index.item_at(skill.location):
            key = item.key
        elif is_registered or by == "message":
            key = self._state.key_for(skill.location, installed_name=skill.name)
        else:
            key = self._state.key_for(skill.location)
        senders = []
        if is_registered:
            senders = references.skills_that_send_to(skill.name, skill.location, self._index)
        return Load(
            key=key,
            name=skill.name,
            location=skill.location,
            by=by,
            registered=is_registered,
            owners=[sender.key for sender in senders],
        )

    def _has_the_user_typed(self, skill: RegisteredSkill) -> bool:
        names = [other.name for other in self._registry.skills]
        commands = self._state.runs.skill_commands
        return any(mentions.skill_meant_by(command, names) == skill.name for command in commands)

    def _file_load(self, path: str, claim: DocumentClaim | None, owners: list[Item]) -> Load:
        item = self._index.item_at(path)
        location = paths.portable(path, self._registry.host.cwd)
        if item and item.kind == "file" and _has_a_role(item):
            name = item.name
        elif owners:
            name = references.reference_name(path, owners[0].name, owners[0].location)
        else:
            name = location.removeprefix("./")
        new_key = self._index.key_of_a_document(path) if claim and not item else location
        return Load(
            key=item.key if item else new_key,
            name=name,
            location=location,
            kind="file",
            by=self.source.by,
            owners=[owner.key for owner in owners],
            document=claim,
        )

    def _add_change(self, load: Load, call: ToolCall) -> None:
        """Adds the load for the model's own `write` or `edit` of a skill."""
        file = self._registry.content(load.location, "skill")
        if written := tool_loads.written_by(call, "skill", file):
            self._add(load, "written", written, call.written)
        else:
            self._add(load, "edited", file if isinstance(file, FileText) else None, "")

    def _add_if_used(self, load: Load, call: ToolCall, is_pinned: bool = False) -> bool:
        """Adds the load if the call showed more of the file than a glance, and says whether."""
        if not call.output or load.key in [known.key for known in self.loads if known.lines]:
            return False
        file = self._registry.content(self._registry.absolute(load.location), load.kind)
        has_filters = self._registry.has_filters
        shown = tool_loads.shown_by(call, load.kind, file, self._made_at, has_filters)
        is_a_use = shown.is_a_use
        if not is_a_use and isinstance(file, FileText):
            is_a_use = self._does_a_glance_count(load, call, file, is_pinned)
        if not is_a_use:
            return False
        load = load.model_copy(update={"proves_a_filter": shown.proves_a_filter})
        self._add(load, shown.form, shown.text, call.output)
        return True

    def _does_a_glance_count(
        self, load: Load, call: ToolCall, file: FileText, is_pinned: bool
    ) -> bool:
        if is_pinned and (call.is_read or file.opening in call.shown):
            return True
        # The last page of a file may be short.
        copy = self._state.file_state(load.key).copy
        is_being_read = copy.form == "part" and copy.at > self._state.compaction.at
        return is_being_read and coverage.shows_any_line(file, call.shown)

    def _add(self, load: Load, form: Form, file: FileText | None, message_text: str) -> None:
        fields: dict[str, object] = {"form": form, "lines": count_lines(message_text)}
        if file:
            fields |= {"file_digest": file.digest, "size": file.size}
        load = load.model_copy(update=fields)
        self.loads.append(load)
        self._state = self._state.with_read(Read(loads=[load]), self.source.time, None)

    def _add_uses(self, skills: list[Item]) -> None:
        for key in dict.fromkeys(skill.key for skill in skills):
            # Work inside one skill's folder would otherwise store an entry for every call.
            if not self._state.is_latest_used(key):
                self.used.append(key)
                self._state = self._state.with_read(Read(used=[key]), self.source.time, None)


def _says_what_it_changed(call: ToolCall, file: FileText | None) -> bool:
    """Whether the call shows the text that it put in the file.

    An edit does, and so does a command that spells out the line with which the file now ends.
    """
    if call.tool == "edit":
        return True
    if call.is_nested or file is None:
        return False
    return file.body.rpartition("\n")[2].strip() in call.written


def _has_a_role(item: Item) -> bool:
    """Whether the item is tracked, or is a document of any age, which a new use revives."""
    return item.tracked or item.state.document is not None
