"""A branch at one entry: which of its skills a request made there would have held.

The rule is the core's: a skill is present if a message has one of `Tracked.texts`, or if
`Tracked.carried` has a restore of it. Only the bookkeeping differs, as a file is read in one pass.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ..core.text import byte_length, tokens, unix_lines
from ..core.tracking.ledger import Ledger, remark_key
from ..core.tracking.lifecycle import Tracked, obstacle
from ..fingerprint import Fingerprint
from ..stored import Snapshot
from .causes import cause_of_loss
from .findings import Cause, CompactionFinding, Presence


class Holder(NamedTuple):
    position: int
    text: Fingerprint
    tokens: int
    ours: bool
    # One of ours that a compaction kept. It counts unless the extension then took it out.
    kept_over: bool = False


@dataclass(frozen=True)
class BranchState:
    """Immutable, so that entries share one for as long as nothing happens to a skill."""

    ledger: Ledger
    holders: tuple[Holder, ...] = ()
    compaction: CompactionFinding | None = None
    # What the extension saw at the last compaction, with that day's files and settings.
    seen_by_extension: frozenset[str] = frozenset()
    finished: frozenset[str] = frozenset()

    @cached_property
    def texts(self) -> set[Fingerprint]:
        return {text for skill in self.ledger.skills.values() for text in skill.texts}

    @cached_property
    def shortest(self) -> int:
        return min((text.length for text in self.texts), default=sys.maxsize)

    @cached_property
    def presence(self) -> dict[str, Presence]:
        found: dict[str, Presence] = {}
        for skill in self.ledger.skills.values():
            # The same name under a second path is the same skill, moved or linked.
            if self._is_in_use(skill) and found.get(skill.name) not in ("loaded", "restored"):
                found[skill.name] = self._presence_of(skill)
        return found

    @cached_property
    def lost(self) -> list[str]:
        return self.names("lost")

    @cached_property
    def causes(self) -> set[Cause]:
        missing = (skill for skill in self.ledger.skills.values() if skill.name in self.lost)
        return {cause_of_loss(skill, self.ledger) for skill in missing}

    def names(self, *states: Presence) -> list[str]:
        return [name for name, state in self.presence.items() if state in states]

    def sizes(self) -> dict[str, int]:
        """In tokens, of the skills whose whole text a message here holds."""
        held = {holder.text: holder.tokens for holder in self.holders}
        return {s.name: held[s.body] for s in self.ledger.skills.values() if s.body in held}

    def with_ledger(self, ledger: Ledger) -> "BranchState":
        return replace(self, ledger=ledger)

    def with_text(self, position: int, text: str, ours: bool = False) -> "BranchState":
        if len(text) < self.shortest:
            return self
        text = unix_lines(text)
        found = [Holder(position, t, _size(t, text), ours) for t in self.texts if t.found_in(text)]
        return replace(self, holders=(*self.holders, *found)) if found else self

    def keeping(self, stays: Callable[[Holder], bool]) -> "BranchState":
        return replace(self, holders=tuple(filter(stays, self.holders)))

    def compacted(self, first_kept: int, last_summary: int) -> "BranchState":
        kept = (h for h in self.holders if h.position >= first_kept and h.position != last_summary)
        holders = tuple(holder._replace(kept_over=holder.ours) for holder in kept)
        return replace(self, holders=holders, seen_by_extension=frozenset())

    def with_report(self, snapshot: Snapshot) -> "BranchState":
        skills = self.ledger.skills.values()
        kept = {text for skill in skills if skill.name in snapshot.kept for text in skill.texts}
        branch = self.keeping(lambda holder: not holder.kept_over or holder.text in kept)
        unexplained = frozenset(snapshot.kept).intersection(branch.lost)
        return replace(branch, seen_by_extension=unexplained, finished=frozenset(snapshot.finished))

    def _is_in_use(self, skill: Tracked) -> bool:
        if skill.held == "carried" and not skill.pin:
            return False
        if skill.owners and not skill.pin:
            return any(map(self._is_in_use, self._owners_of(skill)))
        # That day's file is unknown, so go by what the extension said of it.
        said = remark_key("user-only", skill.location) in self.ledger.reported
        user_only = said and not (skill.by_user or skill.pin)
        return not obstacle(trusted=skill.is_trusted or skill.kind == "file", user_only=user_only)

    def _owners_of(self, skill: Tracked) -> list[Tracked]:
        found = (self.ledger.skills.get(path) for path in skill.owners)
        return [owner for owner in found if owner and not owner.owners]

    def _is_finished(self, skill: Tracked) -> bool:
        if owners := self._owners_of(skill):
            return not skill.pin and all(map(self._is_finished, owners))
        return skill.judged_finished and skill.name in self.finished

    def _presence_of(self, skill: Tracked) -> Presence:
        holders = [holder for holder in self.holders if holder.text in skill.texts]
        if skill.name in self.seen_by_extension or any(not holder.ours for holder in holders):
            return "loaded"
        if skill.location in self.ledger.undelivered:
            return "lost"
        if skill.carried(not self.ledger.paused) or any(holder.kept_over for holder in holders):
            return "restored"
        return "finished" if self._is_finished(skill) else "lost"


def _size(found: Fingerprint, text: str) -> int:
    start = text.find(found.head)
    return tokens(byte_length(text[start : start + found.length]))
