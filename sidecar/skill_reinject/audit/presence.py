"""A branch at one entry: which of its items a request made there held, and why it lacked others.

The reasons are the extension's own, as it stored them. Where it was not running, they come from its
table of rules, with the default settings and no files.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ..core.file_text import FileText
from ..core.patterns import Pattern
from ..core.restoring import rules
from ..core.services import Unreadable
from ..core.text import tokens, unix_lines
from ..core.tracking.file_state import NEVER
from ..core.tracking.item import Item
from ..core.tracking.items import Items
from ..core.tracking.state import RestoreState, SessionState
from ..settings import Settings
from ..stored import Kind, Part, Snapshot
from .findings import NOT_RUNNING, CompactionFinding, Presence

_SETTINGS = Settings(enabled=True, reinject_on_manual_compaction=False)
# The position of a holder that is no message, and so is gone after any compaction.
NO_MESSAGE = -1


class Holder(NamedTuple):
    """A message that holds an item."""

    # Of its entry in the session's file.
    position: int
    key: str
    # The session's step when it came.
    step: int
    is_whole: bool = True
    ours: bool = False


class Status(NamedTuple):
    presence: Presence
    # Why the item is lost, if it is.
    cause: str | None = None


class _NoFiles:
    """That day's files are unknown, so an item keeps the role for which it was tracked."""

    def __init__(self, state: SessionState) -> None:
        self.pinned: list[Pattern] = []
        self.excluded: list[Pattern] = []
        files = state.files.values()
        self._pinned = {file.location for file in files if not file.owners and not file.document}

    def absolute(self, location: str) -> str:
        return location

    def identity(self, path: str) -> Hashable:
        return path

    def content(self, path: str, kind: Kind) -> Unreadable:
        return Unreadable("is unknown")

    def at(self, path: str) -> None:
        return None

    def named(self, name: str) -> None:
        return None

    def is_pinned_by_path(self, path: str) -> bool:
        return path in self._pinned


@dataclass(frozen=True)
class BranchState:
    """It is immutable, so that entries share one for as long as nothing happens to an item."""

    state: SessionState
    # By digest, the whole texts that the session's file has shown. All branches share this.
    known_texts: Mapping[str, FileText]
    holders: tuple[Holder, ...] = ()
    compaction: CompactionFinding | None = None

    @cached_property
    def items(self) -> list[Item]:
        """In the order of their first loading."""
        items = Items(self.state, _NoFiles(self.state), _SETTINGS)
        current = {item.key for item in items.current()}
        found = []
        for key, file in self.state.files.items():
            is_known = bool(file.loaders) or file.copy.at > NEVER or key in self.state.absent
            # The extension may have passed over a document, for an excluded or a deleted one.
            is_mentioned = key in self.state.absent or key in self._restored_keys
            if is_known and (key in current or is_mentioned or not file.is_only_a_document):
                found.append(items[key])
        return found

    @cached_property
    def texts(self) -> list[tuple[str, FileText]]:
        """Each item's key with its whole text, where the session has shown that."""
        texts = (
            (item.key, self.known_texts.get(item.state.copy.file_digest)) for item in self.items
        )
        return [(key, text) for key, text in texts if text]

    @cached_property
    def presence(self) -> dict[str, Presence]:
        return {item.name: status.presence for item, status in self._statuses}

    @cached_property
    def lost(self) -> list[str]:
        return self.names("lost")

    @cached_property
    def restored(self) -> list[str]:
        return self.names("restored")

    @cached_property
    def causes(self) -> set[str]:
        return {status.cause for _, status in self._statuses if status.cause}

    def names(self, *states: Presence) -> list[str]:
        return [name for name, state in self.presence.items() if state in states]

    def sizes(self) -> dict[str, int]:
        """In tokens, by name."""
        sizes = {}
        for item in self.items:
            text = self.known_texts.get(item.state.copy.file_digest)
            absent = self.state.absent.get(item.key)
            size = item.state.copy.size or (absent.size if absent else 0)
            sizes[item.name] = text.tokens if text else tokens(size)
        return sizes

    def with_state(self, state: SessionState, position: int) -> "BranchState":
        """The entry at this position holds whatever it has brought into the conversation."""
        if state.files is self.state.files:
            return replace(self, state=state)
        new = [
            Holder(position, key, state.step, is_whole=file.copy.form != "part")
            for key, file in state.files.items()
            if file.copy.at.step > self.state.step
        ]
        return replace(self, state=state, holders=(*self.holders, *new))

    def with_text(self, position: int, text: str, ours: bool = False) -> "BranchState":
        branch, text = self, unix_lines(text)
        for key, whole in self.texts:
            if whole.is_in(text):
                holder = Holder(position, key, self.state.step, ours=ours)
                branch = replace(branch, holders=(*branch.holders, holder))
        return branch

    def keeping(self, stays: Callable[[Holder], bool]) -> "BranchState":
        return replace(self, holders=tuple(filter(stays, self.holders)))

    def compacted(self, first_kept: int, last_summary: int) -> "BranchState":
        def stays(holder: Holder) -> bool:
            is_kept = holder.position >= first_kept and holder.position != last_summary
            return is_kept and holder.is_whole

        return self.keeping(stays)

    def with_report(self, snapshot: Snapshot) -> "BranchState":
        """The extension saw what the compaction kept, with that day's files."""
        kept = {item.key for item in self.items if item.name in snapshot.kept}
        holders = [holder for holder in self.holders if holder.key in kept]
        holders += [Holder(NO_MESSAGE, key, self.state.step) for key in sorted(kept)]
        return replace(self, holders=tuple(holders))

    @cached_property
    def _restored_keys(self) -> set[str]:
        return {part.key for sent in self.state.restores.values() for part in sent.restore.blocks}

    @cached_property
    def _statuses(self) -> list[tuple[Item, Status]]:
        return [(item, status) for item in self.items if (status := self._status_of(item))]

    def _status_of(self, item: Item) -> Status | None:
        """None for an item that is not in use."""
        if absent := self.state.absent.get(item.key):
            return _while_absent(absent.reason, absent.counts)
        rule = rules.first_rule((*rules.IS_IT_IN_USE, *rules.MAY_IT_COME_BACK), item)
        is_not_installed = item.tracked and not item.is_vouched_for
        if not is_not_installed and (presence := self._presence_of(item)):
            return Status(presence)
        if item.state.is_only_a_document and not self._was_to_be_sent(item):
            return Status("finished") if item.finished else None
        counts = not item.is_new_here
        if rule:
            return _while_absent(rule.reason, counts and rule.loss is not None)
        return _while_absent("not delivered" if self.state.report else NOT_RUNNING, counts)

    def _was_to_be_sent(self, document: Item) -> bool:
        """Which documents are due depends on that day's files, so only the report can say."""
        report = self.state.report
        if not report:
            return False
        return document.name in (*report.snapshot.restored, *report.snapshot.left_out)

    def _presence_of(self, item: Item) -> Presence | None:
        holders = [holder for holder in self.holders if holder.key == item.key]
        loaded_at = [h.step for h in holders if h.position != NO_MESSAGE and not h.ours]
        for sent in self.state.restores.values():
            if any(_is_the_only_copy(part, sent, item, loaded_at) for part in sent.restore.blocks):
                return "restored"
        if not holders:
            return None
        return "restored" if all(holder.ours for holder in holders) else "loaded"


def _while_absent(reason: str, counts: bool) -> Status | None:
    if reason == "finished":
        return Status("finished")
    # Earlier releases counted an excluded skill, which the user had let go.
    return Status("lost", reason) if counts and reason != "excluded" else None


def _is_the_only_copy(part: Part, sent: RestoreState, item: Item, loaded_at: list[int]) -> bool:
    """Whether the request holds the item only because of this part of a restore."""
    if part.key != item.key and part.digest != item.state.copy.file_digest:
        return False
    if item.state.forgotten_at > sent.at:
        return False
    if not loaded_at:
        return True
    # It was restored after its last load, so a pruner had cut that, unless the user asked for two.
    return not part.is_a_second_copy and max(loaded_at) < sent.at.step
