"""All that a branch's entries say: its skills, its runs and its last compaction.

A ledger is an immutable value, and depends on neither the disk nor the settings. It routes each
entry to the steps in lifecycle.py.
"""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple, get_args

from ... import stored
from ..text import clipped
from .lifecycle import Filled, Step, Tracked

PROMPT_LENGTH = 600
# Two compactions with no more answers than this between them may be a loop.
BACK_TO_BACK_ANSWERS = 2


class LastCompaction(NamedTuple):
    timestamp: str
    tokens_before: int
    # The size at the previous compaction, if the two came back to back around a restore.
    previous_tokens: int | None


class StoredRestore(NamedTuple):
    restore: stored.Restore
    # Whether it is a message in Pi's transcript, which Pi sends even when the guard is off.
    is_message: bool

    def without(self, locations: set[str]) -> "StoredRestore":
        parts = [
            part
            for part in self.restore.parts
            if isinstance(part, stored.Note) or not locations.issuperset(part.tracked_as)
        ]
        omitted = [item for item in self.restore.omitted if item.location not in locations]
        return self._replace(
            restore=self.restore.model_copy(update={"parts": parts, "omitted": omitted})
        )


class Ledger(NamedTuple):
    # By location. The most recently used comes last.
    skills: dict[str, Tracked] = {}
    glances: Mapping[str, list[int]] = {}
    compaction: LastCompaction | None = None
    report: stored.Report | None = None
    # Since the last compaction.
    restores: tuple[StoredRestore, ...] = ()
    # A command or a change of model lets the next restore change the start of the request.
    start_may_change: bool = False
    # The locations in the last compaction's verdict.
    just_finished: frozenset[str] = frozenset()
    # The keys of the warnings that have been given, and whose cause still holds.
    reported: frozenset[str] = frozenset()
    paused: bool = False
    # The locations whose restore another extension takes out of the payload.
    undelivered: frozenset[str] = frozenset()
    is_handoff: bool = False
    # Runs are counted by the prompts that start them. A steering message does not start one.
    run: int = 0
    run_is_over: bool = True
    prompt: str = ""
    # Since the last compaction.
    answers: int = 0
    # In milliseconds.
    last_answer_time: float = 0
    has_unanswered_prompt: bool = False

    @property
    def current_run(self) -> int:
        """What is loaded between two runs belongs to the next."""
        return self.run + self.run_is_over

    def is_freshest(self, location: str) -> bool:
        """Whether another use of this skill would change nothing."""
        if not self.skills or next(reversed(self.skills)) != location:
            return False
        return self.skills[location] == self.skills[location].used(self.current_run)

    def with_prompt(self, text: str) -> "Ledger":
        ledger = self._replace(has_unanswered_prompt=True)
        if not self.run_is_over:
            return ledger
        return ledger._replace(
            run=self.run + 1,
            run_is_over=False,
            prompt=clipped(text, PROMPT_LENGTH),
            start_may_change=False,
        )

    def with_answer(self, time: float, stop_reason: object, called_a_tool: bool) -> "Ledger":
        if stop_reason == "error":
            return self._replace(last_answer_time=time)  # Pi may try again, in the same run.
        if stop_reason == "aborted":
            return self._replace(last_answer_time=time, run_is_over=True)
        return self._replace(
            last_answer_time=time,
            has_unanswered_prompt=False,
            answers=self.answers + 1,
            run_is_over=self.run_is_over or not called_a_tool,
        )

    def with_model_change(self) -> "Ledger":
        return self._replace(start_may_change=True)

    def with_read(self, read: stored.Read, by_user: bool) -> "Ledger":
        ledger = self
        for load in read.skills:
            skill = ledger._loaded(read.source, load)
            ledger = ledger._used(skill._replace(by_user=skill.by_user or by_user))
        for location in read.used:
            if owner := ledger.skills.get(location):
                ledger = ledger._used(owner.used(self.current_run))
        for found in read.listed:
            ledger = ledger._change(
                [found.location], partial(Tracked.with_listed_file, path=found.path)
            )
        if read.glances:
            glances = {glance.location: glance.lines for glance in read.glances}
            ledger = ledger._replace(glances={**ledger.glances, **glances})
        return ledger

    def with_message_load(
        self, entry_id: str, load: stored.SkillLoad, filled: Filled | None
    ) -> "Ledger":
        skill = self._loaded(entry_id, load).given_in_a_message(load.name, load.via, filled)
        return self._used(skill._replace(by_user=True))

    def with_compaction(self, entry_id: str, timestamp: str, tokens_before: int) -> "Ledger":
        back_to_back = self.answers <= BACK_TO_BACK_ANSWERS and any(
            s.restores for s in self.skills.values()
        )
        previous_tokens = (
            self.compaction.tokens_before if back_to_back and self.compaction else None
        )
        return self._change(self.skills, lambda skill: skill.compacted(entry_id))._replace(
            compaction=LastCompaction(timestamp, tokens_before, previous_tokens),
            glances={},
            report=None,
            restores=(),
            just_finished=frozenset(),
            undelivered=frozenset(),
            answers=0,
        )

    def with_restore(self, restore: stored.Restore, is_message: bool) -> "Ledger":
        """A restore is applied when it is planned. Applying its entry again changes nothing."""
        if restore.v < 3:
            # These did not store their place. It follows from where they are in the branch.
            place = restore.place if self.answers else "start"
            restore = restore.model_copy(
                update={"place": place, "after_answer": self.last_answer_time}
            )
        bodies = {known: block.body for block in restore.blocks for known in block.tracked_as}
        ledger = self._change(
            bodies, lambda skill: skill.restored(bodies[skill.location], restore.outlasts_off)
        )
        ledger = ledger._change([o.location for o in restore.omitted], Tracked.named_instead)
        solved = {remark_key(why, path) for path in bodies for why in get_args(stored.Reason)}
        made = {remark_key(omission.reason, omission.location) for omission in restore.omitted}
        added = StoredRestore(restore, is_message)
        return ledger._replace(
            restores=self.restores if added in self.restores else (*self.restores, added),
            start_may_change=False,
            reported=(self.reported - solved) | made,
            paused=self.paused and restore.outlasts_off,
        )

    def with_stored(self, entry_id: str, entry: stored.Stored) -> "Ledger":
        match entry:
            case stored.Choice():
                return self._with_choice(entry_id, entry)
            case stored.Seen(bodies=bodies):
                return self._change(bodies, lambda skill: skill.seen(bodies[skill.location]))
            case stored.Report():
                ledger = self._change(entry.suppressed, lambda skill: skill.hold("compacted"))
                return ledger._replace(report=entry, reported=self.reported.union(entry.reported))
            case stored.Verdict():
                ledger = self._change(entry.finished, Tracked.finished)
                return ledger._replace(just_finished=frozenset(entry.finished))
            case stored.Ceiling(ended=True):
                return self._without_ceiling(entry_id, entry)
            case stored.Handoff():
                carried = {item.location: _carried(entry_id, item) for item in entry.skills}
                return self._replace(skills={**carried, **self.skills}, is_handoff=True)
            case stored.Undelivered():
                return self._replace(undelivered=frozenset(entry.locations))
            case stored.Pause():
                return self._replace(paused=entry.paused)
            case stored.Override(key="enabled", enabled=True):
                ledger = self._change(self.skills, lambda skill: skill.hold(None))
                return ledger._replace(paused=False, start_may_change=True)
            case stored.Override(key="enabled", enabled=False):
                return self._replace(paused=True)
        return self

    def _without_ceiling(self, entry_id: str, ceiling: stored.Ceiling) -> "Ledger":
        """What it kept out is pending again. What it took out of the request stays out."""
        omissions = (omission for restore, _ in self.restores for omission in restore.omitted)
        kept_out = [omission.location for omission in omissions if omission.reason == "budget"]
        still_sent = (r for r in self.restores if r.restore.capped or ceiling.cause != "overflow")
        return self._change(kept_out, lambda skill: skill.reopened(entry_id))._replace(
            restores=tuple(still_sent),
            reported=self.reported - {remark_key(ceiling.cause, ceiling.model)},
        )

    def _loaded(self, entry_id: str, load: stored.SkillLoad) -> Tracked:
        new = Tracked(load.name, load.location, load.via, entry_id)
        return self.skills.get(load.location, new).loaded(entry_id, load, self.current_run)

    def _with_choice(self, entry_id: str, choice: stored.Choice) -> "Ledger":
        match choice.action:
            case "clear":
                return self._without({*self.skills, *self.glances})
            case "forget":
                return self._without(set(choice.locations))
            case "unpin":
                return self._change(choice.locations, Tracked.unpinned)
            case "trust":
                return self._change(choice.locations, Tracked.trusted)
            case "revive":
                return self._change(choice.locations, lambda s: s.used(self.current_run))
        ledger, is_file = self, choice.action == "pin-file"
        kind: stored.Kind = "file" if is_file else "skill"
        for location in choice.locations:
            new = Tracked(choice.name, location, "pin", entry_id, verified=not is_file, kind=kind)
            skill = self.skills.get(location, new)
            ledger = ledger._used(skill.pinned(entry_id, self.current_run))
        return ledger._replace(start_may_change=True)

    def _without(self, locations: set[str]) -> "Ledger":
        """They leave the restores for good, so that a later load does not bring old text back."""
        left = self.skills.keys() - locations
        gone = locations | {path for path, item in self.skills.items() if _is_orphan(item, left)}
        return self._replace(
            skills={path: item for path, item in self.skills.items() if path not in gone},
            glances={path: lines for path, lines in self.glances.items() if path not in gone},
            restores=tuple(known.without(gone) for known in self.restores),
        )

    def _used(self, skill: Tracked) -> "Ledger":
        skills = dict(self.skills)
        skills.pop(skill.location, None)
        skills[skill.location] = skill
        return self._replace(skills=skills)

    def _change(self, locations: Iterable[str], step: Step) -> "Ledger":
        changed = {path: step(self.skills[path]) for path in locations if path in self.skills}
        return self._replace(skills={**self.skills, **changed}) if changed else self


def _carried(entry_id: str, item: stored.Carried) -> Tracked:
    return Tracked(
        item.name,
        item.location,
        "handoff",
        entry_id,
        verified=True,
        only_by_tool=False,
        by_user=item.by_user,
        kind=item.kind,
        owners=tuple(item.owners),
        pin=item.pin,
        held="carried",
    )


def _is_orphan(item: Tracked, tracked: set[str]) -> bool:
    return item.kind == "reference" and not item.pin and tracked.isdisjoint(item.owners)


def remark_key(subject: str, location: str) -> str:
    return f"{subject}:{location}"
