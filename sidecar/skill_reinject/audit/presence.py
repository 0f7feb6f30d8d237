"""A branch at one entry: which of its items a request made there held, and why it lacked others.

The reasons are the extension's own, as it stored them. Where it was not running, they come from its
table of rules, with the default settings and no files.
"""

import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ..core.restoring import rules
from ..core.services import Unreadable
from ..core.text import byte_length, tokens, unix_lines
from ..core.tracking.item import Item
from ..core.tracking.items import Items
from ..core.tracking.state import SessionState
from ..fingerprint import Fingerprint
from ..settings import Settings
from ..stored import Kind, Snapshot
from .findings import Cause, CompactionFinding, Presence

_SETTINGS = Settings(enabled=True, reinject_on_manual_compaction=False)
# The position of a holder that is no message, and so is gone after any compaction.
SEEN = -1


class Holder(NamedTuple):
    """A message that holds an item."""

    position: int
    key: str
    # The state's step when it came.
    step: int
    tokens: int = 0
    is_whole: bool = True
    ours: bool = False


class _NoFiles:
    """That day's files are unknown, so an item keeps the role for which it was tracked."""

    def __init__(self, state: SessionState) -> None:
        self._pinned = {s.location for s in state.shown.values() if not (s.owners or s.plan)}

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

    def has_open_box(self, path: str) -> bool:
        return True


@dataclass(frozen=True)
class BranchState:
    """Immutable, so that entries share one for as long as nothing happens to an item."""

    state: SessionState
    holders: tuple[Holder, ...] = ()
    compaction: CompactionFinding | None = None

    @cached_property
    def items(self) -> list[Item]:
        """In the order of their first loading."""
        items = Items(self.state, _NoFiles(self.state), _SETTINGS)
        return [item for key in self.state.shown if (item := items[key]).shown.is_known]

    @cached_property
    def texts(self) -> dict[Fingerprint, str]:
        """The key of each whole text."""
        versions = ((key, shown.version) for key, shown in self.state.shown.items())
        return {version.file: key for key, version in versions if version.file}

    @cached_property
    def shortest(self) -> int:
        return min((text.length for text in self.texts), default=sys.maxsize)

    @cached_property
    def _judged(self) -> list[tuple[Item, Presence, Cause | None]]:
        return [(item, *found) for item in self.items if (found := self._judge(item))]

    @cached_property
    def presence(self) -> dict[str, Presence]:
        return {item.name: presence for item, presence, _ in self._judged}

    @cached_property
    def lost(self) -> list[str]:
        return self.names("lost")

    @cached_property
    def restored(self) -> list[str]:
        return self.names("restored")

    @cached_property
    def causes(self) -> set[Cause]:
        return {cause for _, _, cause in self._judged if cause}

    def names(self, *states: Presence) -> list[str]:
        return [name for name, state in self.presence.items() if state in states]

    def sizes(self) -> dict[str, int]:
        """In tokens: measured where a message here holds the whole text, or else by its length."""
        held = {holder.key: holder.tokens for holder in self.holders if holder.tokens}
        files = ((item, item.shown.version.file) for item in self.items)
        return {i.name: held.get(i.key) or tokens(file.length) for i, file in files if file}

    def with_ledger(self, state: SessionState, position: int) -> "BranchState":
        """The entry at this position holds whatever it has brought into the conversation."""
        if state.shown is self.state.shown:
            return replace(self, state=state)
        new = (
            Holder(position, key, state.step, is_whole=shown.version.form != "part")
            for key, shown in state.shown.items()
            if shown.version.at.step > self.state.step
        )
        return replace(self, state=state, holders=(*self.holders, *new))

    def with_text(self, position: int, text: str, ours: bool = False) -> "BranchState":
        if len(text) < self.shortest:
            return self
        text = unix_lines(text)
        found = [
            Holder(position, key, self.state.step, tokens(byte_length(whole)), ours=ours)
            for fingerprint, key in self.texts.items()
            if (whole := fingerprint.taken_from(text))
        ]
        return replace(self, holders=(*self.holders, *found)) if found else self

    def keeping(self, stays: Callable[[Holder], bool]) -> "BranchState":
        return replace(self, holders=tuple(filter(stays, self.holders)))

    def compacted(self, first_kept: int, last_summary: int) -> "BranchState":
        return self.keeping(lambda h: h.is_whole and first_kept <= h.position != last_summary)

    def with_report(self, snapshot: Snapshot) -> "BranchState":
        """The extension saw what the compaction kept, with that day's files."""
        kept = {item.key for item in self.items if item.name in snapshot.kept}
        holders = [holder for holder in self.holders if holder.key in kept]
        holders += [Holder(SEEN, key, self.state.step) for key in sorted(kept)]
        return replace(self, holders=tuple(holders))

    def _judge(self, item: Item) -> tuple[Presence, Cause | None] | None:
        """None for an item that is not in use."""
        reason = self.state.absent.get(item.key)
        if not reason:
            reason = rules.first_reason((*rules.IS_IT_IN_USE, *rules.MAY_IT_COME_BACK), item)
            if reason != "untrusted" and (presence := self._presence_of(item)):
                return presence, None
        if reason == "finished":
            return "finished", None
        if not rules.is_lacking(item, reason or "lost"):
            return None
        return "lost", reason or ("not delivered" if self.state.report else "not running")

    def _presence_of(self, item: Item) -> Presence | None:
        holders = [holder for holder in self.holders if holder.key == item.key]
        loaded_at = [h.step for h in holders if h.position != SEEN and not h.ours]
        file = item.shown.version.file
        for sent in self.state.sent.values():
            for part in sent.restore.blocks:
                is_its_text = part.key == item.key or (file and part.digest == file.digest)
                is_the_only = part.reason != "asked" and max(loaded_at, default=0) < sent.at.step
                if is_its_text and item.wishes.forget < sent.at and (is_the_only or not loaded_at):
                    return "restored"
        if holders:
            return "restored" if all(holder.ours for holder in holders) else "loaded"
        return None
