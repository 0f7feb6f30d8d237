"""All that a branch's entries say: the facts about each item, and how far the session has come.

A state is an immutable value, and depends on neither the disk nor the settings.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self, get_args

from ... import stored
from ...stored import Drop, MessageId, Reason
from .file_state import NEVER, Glances, Had, Origin, Position, Sent, Shown, Version, Wishes
from .runs import Runs

NOT_SHOWN, NO_WISHES, NO_GLANCES = Shown(), Wishes(), Glances()


class LastCompaction(NamedTuple):
    at: Position = NEVER
    timestamp: str = ""
    # An extension wrote the summary.
    is_an_extensions: bool = False


class SessionState(NamedTuple):
    # The facts, by each item's key. The restores are those since the last compaction, by number.
    shown: dict[str, Shown] = {}
    glances: dict[str, Glances] = {}
    wishes: dict[str, Wishes] = {}
    dropped: dict[Drop, dict[str, Position]] = {}
    sent: dict[int, Sent] = {}

    step: int = 0
    runs: Runs = Runs()
    compaction: LastCompaction = LastCompaction()
    # When the user last changed the model, or switched restoring on.
    switched: Position = NEVER

    # What the user and the audit have been told.
    report: stored.Report | None = None
    reported: frozenset[str] = frozenset()
    absent: Mapping[str, Reason] = {}

    def shown_of(self, key: str) -> Shown:
        """`forget` voids what was shown before it."""
        shown = self.shown.get(key, NOT_SHOWN)
        is_void = max(shown.used, shown.version.at) < self.wishes_of(key).forget
        return Shown(plan_at=shown.plan_at) if is_void else shown

    def glances_of(self, key: str) -> Glances:
        glances = self.glances.get(key, NO_GLANCES)
        return glances if glances.at > self.wishes_of(key).forget else NO_GLANCES

    def wishes_of(self, key: str) -> Wishes:
        return self.wishes.get(key, NO_WISHES)

    def dropped_at(self, key: str, reason: Drop) -> Position:
        return self.dropped.get(reason, {}).get(key, NEVER)

    def key_for(self, location: str, trusted_name: str = "") -> str:
        """A trusted skill keeps its key when it handoff, so that one name never has two texts."""
        if location in self.shown or location in self.wishes:
            return location
        for key, known in self.shown.items():
            is_a_namesake = bool(trusted_name) and known.name == trusted_name
            is_trusted = known.registered or "message" in known.loaders
            if known.location == location or (is_a_namesake and is_trusted):
                return key
        return location

    def is_freshest(self, key: str) -> bool:
        """Whether another use of this item would change nothing."""
        used, now = self.shown_of(key).used, self._next()
        if (used.run, used.compactions) != (now.run, now.compactions):
            return False
        return used == max([shown.used for shown in self.shown.values()], default=None)

    def digests(self) -> set[str]:
        """Of the texts that the facts refer to."""
        digests = {part.digest for sent in self.sent.values() for part in sent.restore.blocks}
        return digests.union(*(shown.digests for shown in self.shown.values()))

    def with_compaction(self, timestamp: str, is_an_extensions: bool) -> Self:
        at = self._next()._replace(compactions=self.compaction.at.compactions + 1)
        return self._replace(
            step=at.step,
            compaction=LastCompaction(at, timestamp, is_an_extensions),
            runs=self.runs._replace(answers=0),
            glances={},
            sent={},
            report=None,
            absent={},
        )

    def with_switch(self) -> Self:
        return self._replace(step=self.step + 1, switched=self._next())

    def with_read(self, read: stored.Read, time: float, message: MessageId | None) -> Self:
        state = self
        for key in read.used:
            state = state._with_shown(key, state.shown_of(key)._replace(used=state._next()))
        for glance in read.glances:
            state = state._with_glance(glance, message)
        for load in read.loads:
            state = state._with_load(load, time, message)
        for found in read.listed:
            owner = state.shown_of(found.key).with_listed_file(found.path)
            state = state._with_shown(found.key, owner)
        return state

    def with_stored(self, entry: stored.Stored, time: float = 0, is_message: bool = False) -> Self:
        at = self._next()
        state = self._replace(step=at.step)
        match entry:
            case stored.Seen():
                seen = {s.key: self.shown_of(s.key).seen(s, at) for s in entry.items}
                return state._replace(shown=self.shown | seen)
            case stored.UserAction():
                for target in entry.items:
                    state = state._with_wish(entry.action, target, time)
            case stored.Dropped():
                keys = self.dropped.get(entry.reason, {}) | dict.fromkeys(entry.keys, at)
                return state._replace(dropped=self.dropped | {entry.reason: keys})
            case stored.Handoff():
                return self._with_handoff(entry, time)
            case stored.Restore():
                return state._with_restore(entry, at, is_message)
            case stored.Placed(number=number) if number in self.sent:
                sent = self.sent[number]._replace(placed=entry, after_answer=self.runs.last_answer)
                return state._replace(sent=self.sent | {number: sent})
            case stored.Report():
                return state._replace(report=entry, reported=self.reported.union(entry.reported))
            case stored.Absent():
                return state._replace(absent=entry.reasons)
            case stored.LearnedLimit(ended=True):
                told = remark_key(entry.cause, entry.model)
                return state._replace(reported=self.reported - {told})
            case stored.Override(key="enabled", enabled=True):
                return self.with_switch()
            case stored.Text():
                return self
        return state

    def _next(self) -> Position:
        return Position(self.step + 1, self.runs.current, self.compaction.at.compactions)

    def _with_shown(self, key: str, shown: Shown) -> Self:
        return self._replace(step=self.step + 1, shown=self.shown | {key: shown})

    def _with_load(self, load: stored.Load, time: float, message: MessageId | None) -> Self:
        pages = self.glances_of(load.key).messages if load.form == "part" else ()
        origin = Origin(self._next(), time, (*pages, message) if message else pages)
        state = self._with_shown(load.key, self.shown_of(load.key).loaded(load, origin))
        return state._replace(absent={k: why for k, why in self.absent.items() if k != load.key})

    def _with_glance(self, glance: stored.Glance, message: MessageId | None) -> Self:
        earlier = self.glances_of(glance.key).messages
        pages = (*earlier, message) if message else earlier
        glances = Glances(tuple(glance.lines), pages, self._next())
        return self._replace(step=self.step + 1, glances=self.glances | {glance.key: glances})

    def _with_wish(self, action: stored.Action, target: stored.Target, time: float) -> Self:
        wishes = self.wishes_of(target.key).after(action, target, Origin(self._next(), time))
        return self._replace(step=self.step + 1, wishes=self.wishes | {target.key: wishes})

    def _with_restore(self, restore: stored.Restore, at: Position, is_message: bool) -> Self:
        if replaced := self.sent.get(restore.number):
            sent = replaced._replace(restore=restore)
            return self._replace(sent=self.sent | {restore.number: sent})
        # The user is told why an item is left out, and again only once it has been back.
        solved = {remark_key(why, part.key) for part in restore.blocks for why in get_args(Reason)}
        made = {remark_key(part.reason, part.key) for part in restore.parts if not part.digest}
        return self._replace(
            sent=self.sent | {restore.number: Sent(restore, at, is_message)},
            reported=(self.reported - solved) | made,
        )

    def _with_handoff(self, handoff: stored.Handoff, time: float) -> Self:
        state = self
        for item in handoff.items:
            state = state._with_shown(item.key, _carried(item, state._next()))
            target = stored.Target.model_validate(item.model_dump())
            for action in item.wishes:
                state = state._with_wish(action, target, time)
        keys = [item.key for item in handoff.items]
        return state.with_stored(stored.Dropped(reason="carried", keys=keys))


def _carried(item: stored.Carried, at: Position) -> Shown:
    return Shown(
        name=item.name,
        location=item.location,
        kind=item.kind,
        via="handoff",
        loaders=tuple(item.loaders),
        registered=item.registered,
        owners=tuple(item.owners),
        listed=tuple(item.listed),
        first_time=item.first_time,
        used=at,
        version=Version(item.file, item.shown, item.form, edits=tuple(item.edits)),
        had=Had(*item.had) if item.had else None,
        plan=item.plan,
        plan_at=at if item.plan else NEVER,
    )


def remark_key(subject: str, key: str) -> str:
    return f"{subject}:{key}"
