"""A branch at one entry: its ledger, and which entries in its context hold each skill."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from ..core.text import unix_lines
from ..core.tracking.ledger import Ledger
from ..fingerprint import Fingerprint
from .findings import CompactionFinding, Presence


class Holder(NamedTuple):
    position: int
    text: Fingerprint
    ours: bool
    # A guard copy lasts until the next compaction, whatever that keeps.
    transient: bool


class BranchState:
    """Immutable, so that entries share one for as long as nothing happens to a skill."""

    __slots__ = ("blind", "compaction", "holders", "ledger", "presence", "shortest", "texts")

    def __init__(
        self, ledger: Ledger, holders: tuple[Holder, ...], compaction: CompactionFinding | None
    ) -> None:
        self.ledger = ledger
        self.compaction = compaction
        self.texts = {t for s in ledger.skills for t in (s.body, s.excerpt) if t}
        self.holders = tuple(holder for holder in holders if holder.text in self.texts)
        self.shortest = min((text.length for text in self.texts), default=sys.maxsize)
        self.presence: dict[str, Presence] = {}
        for skill in ledger.skills:
            if skill.verified or skill.pin:
                ours = [h.ours for h in self.holders if h.text in (skill.body, skill.excerpt)]
                state: Presence = "lost" if not ours else "restored" if all(ours) else "loaded"
                # The same name under a second path is the same skill, moved or linked.
                if self.presence.get(skill.name, "lost") == "lost":
                    self.presence[skill.name] = state
        self.blind = "lost" in self.presence.values()

    def with_ledger(self, ledger: Ledger) -> "BranchState":
        return BranchState(ledger, self.holders, self.compaction)

    def with_text(
        self, position: int, text: str, ours: bool = False, transient: bool = False
    ) -> "BranchState":
        if len(text) < self.shortest:
            return self
        text = unix_lines(text)
        found = [Holder(position, t, ours, transient) for t in self.texts if t.found_in(text)]
        return BranchState(self.ledger, (*self.holders, *found), self.compaction) if found else self

    def keeping(self, stays: Callable[[Holder], bool]) -> "BranchState":
        return BranchState(self.ledger, tuple(filter(stays, self.holders)), self.compaction)

    def names(self, *states: Presence) -> list[str]:
        return [name for name, state in self.presence.items() if state in states]
