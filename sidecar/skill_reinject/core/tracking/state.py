"""All that a branch's entries say: the state of each file, and how far the session has come.

It is an immutable value, and depends on neither the disk nor the settings.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

from ... import stored
from ...stored import MessageId
from .file_state import NEVER, FileState, Position
from .runs import Runs

UNKNOWN_FILE = FileState()


class LastCompaction(NamedTuple):
    at: Position = NEVER
    timestamp: str = ""
    # An extension wrote the summary.
    is_an_extensions: bool = False


class RestoreState(NamedTuple):
    restore: stored.Restore
    at: Position
    # It is a message in Pi's transcript, which Pi sends even when the guard is off.
    is_message: bool = False
    # A request has carried it: in the message `anchor`, or in one of its own if that is None.
    is_anchored: bool = False
    anchor: MessageId | None = None
    # The last answer before that request.
    after_answer: MessageId | None = None

    @property
    def has_gone_out(self) -> bool:
        return self.is_anchored or self.is_message


class SessionState(NamedTuple):
    # By each item's key.
    files: Mapping[str, FileState] = {}
    # Those since the last compaction, by number.
    restores: Mapping[int, RestoreState] = {}
    # The restores as they were when the model last answered. That answer's usage counts them.
    answered_restores: Mapping[int, RestoreState] = {}

    # It grows with each fact, and so puts the facts in order.
    step: int = 0
    runs: Runs = Runs()
    compaction: LastCompaction = LastCompaction()
    # When the user last changed the model, or switched restoring on.
    switched_at: Position = NEVER

    # What the user has been told, and what the last request lacked.
    report: stored.Report | None = None
    reported: frozenset[str] = frozenset()
    absent: Mapping[str, stored.Absent] = {}

    def file_state(self, key: str) -> FileState:
        return self.files.get(key, UNKNOWN_FILE)

    def key_for(self, location: str, installed_name: str = "") -> str:
        """Returns the key of the file at this location.

        An installed skill keeps its key when it moves, so that one name never has two texts.
        """
        if location in self.files:
            return location
        for key, file in self.files.items():
            if file.location == location:
                return key
            if installed_name and file.name == installed_name and file.was_installed_or_typed:
                return key
        return location

    def is_latest_used(self, key: str) -> bool:
        """Whether another use of this item would change nothing."""
        used, now = self.file_state(key).loaded_at, self._next()
        if (used.run, used.compactions) != (now.run, now.compactions):
            return False
        return used == max([file.loaded_at for file in self.files.values()], default=None)

    def digests(self) -> set[str]:
        """Returns the digests of the stored texts that the state refers to."""
        digests: set[str] = set()
        for sent in self.restores.values():
            digests.update(part.digest for part in sent.restore.blocks)
        for file in self.files.values():
            digests.update(file.digests)
        return digests

    def with_compaction(self, timestamp: str, is_an_extensions: bool) -> Self:
        at = self._next()._replace(compactions=self.compaction.at.compactions + 1)
        return self._replace(
            step=at.step,
            compaction=LastCompaction(at, timestamp, is_an_extensions),
            runs=self.runs._replace(answers=0),
            restores={},
            answered_restores={},
            report=None,
            absent={},
        )

    def with_answer(self, runs: Runs) -> Self:
        """Notes an answer that `runs` has taken in. `runs` does not count one that failed."""
        if runs.answers == self.runs.answers:
            return self._replace(runs=runs)
        return self._replace(runs=runs, answered_restores=self.restores)

    def with_switch(self) -> Self:
        return self._replace(step=self.step + 1, switched_at=self._next())

    def with_read(self, read: stored.Read, time: float, message: MessageId | None) -> Self:
        """Applies what an entry loaded. `time` and `message` are those of that entry."""
        state = self
        for key in read.used:
            state = state._with_file(key, state.file_state(key)._replace(loaded_at=state._next()))
        for load in read.loads:
            state = state._with_load(load, load.time or time, load.message or message)
        return state

    def with_entry(self, entry: stored.Stored, time: float = 0, is_message: bool = False) -> Self:
        if isinstance(entry, stored.Text):
            return self
        state = self._replace(step=self.step + 1)
        match entry:
            case stored.Read():
                return state.with_read(entry, time, None)
            case stored.Seen():
                return state._with_seen(entry)
            case stored.UserAction():
                return state._with_action(entry, time)
            case stored.Dropped():
                return state._with_dropped(entry)
            case stored.Restore():
                return state._with_restore(entry, is_message)
            case stored.Report():
                return state._with_report(entry)
            case stored.LearnedLimit(ended=True):
                warning = warning_key(entry.cause, entry.model)
                return state._replace(reported=self.reported - {warning})
            case stored.Override(key="enabled", enabled=True):
                return state.with_switch()
        return state

    def _next(self) -> Position:
        return Position(self.step + 1, self.runs.current, self.compaction.at.compactions)

    def _with_file(self, key: str, file: FileState) -> Self:
        return self._with_files({key: file})

    def _with_files(self, changed: Mapping[str, FileState]) -> Self:
        if not changed:
            return self
        return self._replace(step=self.step + 1, files={**self.files, **changed})

    def _with_load(self, load: stored.Load, time: float, message: MessageId | None) -> Self:
        file = self.file_state(load.key).after_load(load, self._next(), time, message)
        state = self._with_file(load.key, file)
        if load.form == "edited":
            return state
        absent = {key: why for key, why in self.absent.items() if key != load.key}
        return state._replace(absent=absent)._with_warnings_ended({load.key})

    def _with_action(self, entry: stored.UserAction, time: float) -> Self:
        state = self
        for target in entry.items:
            file = state.file_state(target.key).after_action(entry, target, state._next(), time)
            state = state._with_file(target.key, file)
        return state

    def _with_dropped(self, entry: stored.Dropped) -> Self:
        changed = {}
        for key in self.files.keys() & entry.keys:
            dropped_at = {**self.files[key].dropped_at, entry.reason: self._next()}
            changed[key] = self.files[key]._replace(dropped_at=dropped_at)
        return self._with_files(changed)

    def _with_seen(self, seen: stored.Seen) -> Self:
        state = self if seen.absent is None else self._replace(absent=seen.absent)
        if seen.reported:
            state = state._replace(reported=self.reported.union(seen.reported))
        for observation in seen.observations:
            file = state.file_state(observation.key).after_observation(observation)
            state = state._with_file(observation.key, file)
        for key in seen.registered:
            state = state._with_file(key, state.file_state(key)._replace(registered=True))
        for number, anchor in seen.anchors.items():
            if number in state.restores:
                state = state._with_anchor(state.restores[number], anchor)
        return state

    def _with_anchor(self, sent: RestoreState, anchor: MessageId | None) -> Self:
        sent = sent._replace(is_anchored=True, anchor=anchor, after_answer=self.runs.last_answer)
        state = self._replace(restores={**self.restores, sent.restore.number: sent})
        return state._with_copies_from(sent)

    def _with_copies_from(self, sent: RestoreState) -> Self:
        """Notes that the model has the restore's texts, but for any loaded or forgotten since."""
        changed = {}
        for part in sent.restore.blocks:
            file = self.file_state(part.key)
            if max(file.copy.at, file.forgotten_at) < sent.at:
                changed[part.key] = file.after_restore(part, self._next())
        return self._with_files(changed)

    def _with_restore(self, restore: stored.Restore, is_message: bool) -> Self:
        if replaced := self.restores.get(restore.number):
            sent = replaced._replace(restore=restore)
            return self._replace(restores={**self.restores, restore.number: sent})
        sent = RestoreState(restore, self._next(), is_message)
        state = self._replace(step=self.step + 1, restores={**self.restores, restore.number: sent})
        if is_message:
            state = state._with_copies_from(sent)
        # The user is told why an item is left out, and again only once it has been back.
        state = state._with_warnings_ended({part.key for part in restore.blocks})
        named = {warning_key(part.reason, part.key) for part in restore.parts if not part.digest}
        return state._replace(reported=state.reported | named)

    def _with_report(self, report: stored.Report) -> Self:
        # A copy that outlasted the compaction is as good as one that was loaded after it.
        kept = {}
        for key in self.files.keys() & report.kept:
            file = self.files[key]
            if file.copy.at > NEVER:
                kept[key] = file._replace(copy=file.copy._replace(at=self._next()))
        state = self._with_files(kept)
        return state._replace(report=report, reported=self.reported.union(report.reported))

    def _with_warnings_ended(self, keys: set[str]) -> Self:
        standing = {told for told in self.reported if told.partition(":")[2] not in keys}
        return self._replace(reported=frozenset(standing))


def warning_key(reason: str, subject: str) -> str:
    """Identifies the warning about an item's key or a model. A reason holds no colon."""
    return f"{reason}:{subject}"


def hint_key(hint: str, key: str) -> str:
    """Identifies something that is said once for good, even if its item comes back."""
    return f"{hint}::{key}"
