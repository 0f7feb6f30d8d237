"""The skills that a branch uses, and every change that can happen to one (SPEC.md, "Tracking").

A ledger is an immutable value, and depends on neither the disk nor the settings. A skill enters
when it is loaded or pinned, and leaves when it is forgotten. Whether it is in the context is not
recorded here: that is judged from the context's text, each time.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from ...fingerprint import Fingerprint, fingerprint
from ...stored import Choice, Override, Read, Report, Restore, RestoreMessage, SkillLoad, Stored
from ..skill_format import FoundBlock

MAX_REFERENCES = 20


class Tracked(NamedTuple):
    name: str
    location: str
    via: str
    # The entry since which the skill's fate is open. An omission settles that round only.
    since_entry: str
    # False while it is an unregistered file that a tool happened to read.
    verified: bool = False
    only_by_tool: bool = True
    body: Fingerprint | None = None
    # The tool output that stands for a skill never seen whole, until the next compaction.
    excerpt: Fingerprint | None = None
    references: tuple[str, ...] = ()
    pin: bool | None = None
    just_pinned: bool = False
    # Dropped by the user's own /compact, and so left alone.
    suppressed: bool = False

    def reopened(self, entry_id: str) -> "Tracked":
        return self._replace(since_entry=entry_id, suppressed=False, just_pinned=False)


class Ledger(NamedTuple):
    # The most recently used comes last.
    skills: tuple[Tracked, ...] = ()
    compacted_at: str | None = None
    report: Report | None = None
    copies: tuple[RestoreMessage, ...] = ()

    def with_block(self, entry_id: str, block: FoundBlock, via: str) -> "Ledger":
        skill = self._find(block.location) or Tracked(block.name, block.location, via, entry_id)
        return self._used(
            skill.reopened(entry_id)._replace(
                name=block.name,
                via=via,
                verified=True,
                only_by_tool=False,
                body=fingerprint(block.body),
                excerpt=None,
            )
        )

    def with_read(self, read: Read) -> "Ledger":
        ledger = self
        for use in read.skills:
            ledger = ledger._with_use(read.source, use)
        for reference in read.references:
            ledger = ledger._with_reference(reference.location, reference.path)
        return ledger

    def with_compaction(self, entry_id: str, timestamp: str) -> "Ledger":
        skills = (skill.reopened(entry_id)._replace(excerpt=None) for skill in self.skills)
        return Ledger(tuple(skills), timestamp)

    def with_stored(self, entry_id: str, stored: Stored) -> "Ledger":
        match stored:
            case Choice():
                return self._with_choice(entry_id, stored)
            case Restore():
                return self._with_restore(stored)
            case RestoreMessage():
                return self._with_restore(stored.details)._replace(copies=(*self.copies, stored))
            case Report():
                ledger = self._change(
                    stored.suppressed, lambda skill: skill._replace(suppressed=True)
                )
                return ledger._replace(report=stored)
            case Override(key="enabled", enabled=True):
                return self._replace(
                    skills=tuple(s._replace(suppressed=False) for s in self.skills)
                )
        return self

    def _with_use(self, entry_id: str, use: SkillLoad) -> "Ledger":
        known = self._find(use.location)
        skill = known or Tracked(use.name, use.location, use.via, entry_id)
        if not known or not use.excerpt:
            skill = skill.reopened(entry_id)._replace(body=use.body, excerpt=use.excerpt)
        elif known.excerpt:
            skill = skill._replace(excerpt=use.excerpt)
        return self._used(skill._replace(verified=skill.verified or use.registered))

    def _with_reference(self, location: str, path: str) -> "Ledger":
        def add(skill: Tracked) -> Tracked:
            others = (known for known in skill.references if known != path)
            return skill._replace(references=(*others, path)[-MAX_REFERENCES:])

        return self._change([location], add)

    def _with_choice(self, entry_id: str, choice: Choice) -> "Ledger":
        if choice.action == "clear":
            return self._replace(skills=())
        if choice.action == "forget":
            return self._without(choice.locations)
        if choice.action == "unpin":
            return self._change(choice.locations, lambda skill: skill._replace(pin=False))
        ledger = self
        for location in choice.locations:
            skill = self._find(location) or Tracked(choice.name, location, "pin", entry_id, True)
            skill = skill.reopened(entry_id)
            ledger = ledger._used(skill._replace(pin=True, just_pinned=True, only_by_tool=False))
        return ledger

    def _with_restore(self, restore: Restore) -> "Ledger":
        """A restored copy is the version now loaded. It is no new use, so the order stands."""
        bodies = {known: block.body for block in restore.blocks for known in block.tracked_as}
        return self._change(
            bodies, lambda s: s._replace(body=bodies[s.location], excerpt=None, suppressed=False)
        )

    def _find(self, location: str) -> Tracked | None:
        return next((skill for skill in self.skills if skill.location == location), None)

    def _without(self, locations: Collection[str]) -> "Ledger":
        return self._replace(skills=tuple(s for s in self.skills if s.location not in locations))

    def _used(self, skill: Tracked) -> "Ledger":
        return self._replace(skills=(*self._without([skill.location]).skills, skill))

    def _change(self, locations: Collection[str], change: Callable[[Tracked], Tracked]) -> "Ledger":
        skills = (change(s) if s.location in locations else s for s in self.skills)
        return self._replace(skills=tuple(skills))
