"""A skill's life cycle: every state that it can be in, and every step between them.

                 a use                a compaction               a restore
    (untracked) ──────▶ in context ─────────────────▶ pending ─────────────▶ in context
                                      │                  └── it cannot come back ──▶ left out
                                      ├── when off, or by the user's /compact ──▶ lost
                                      ├── the summariser's verdict ──▶ finished
                                      └── by a setting or its author ──▶ excluded

A new load leads back to "in context" from anywhere, and `forget` or `clear` to "untracked". Pinned
files and references go through the same states. A reference is finished or excluded with its skill.

Only what happened is recorded, in `Tracked`, whose methods are the steps. The state is never
recorded. `standing` works it out at each event, from the record, the settings and the text of the
request, so it cannot drift from what the model really gets.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, Self

from ...fingerprint import Fingerprint
from ...stored import Kind, SkillLoad

MAX_LISTED_FILES = 20

Standing = Literal["in context", "pending", "left out", "lost", "finished", "excluded"]
Hold = Literal["compacted", "carried"]
Obstacle = Literal["unverified", "user-only", "excluded", "finished"]


class Filled(NamedTuple):
    """A body as a loader filled it in, and the file's body that it was made from."""

    text: str
    source: Fingerprint


class Tracked(NamedTuple):
    name: str
    location: str
    via: str
    # The id of the last load, pin or compaction. A skill that is left out is named once for each.
    since_entry: str
    # False while it is an unregistered file that a tool happened to read.
    verified: bool = False
    only_by_tool: bool = True
    by_user: bool = False
    kind: Kind = "skill"
    # For a reference, the locations of the skills that name it.
    owners: tuple[str, ...] = ()
    last_run: int = 0
    compactions_since_use: int = 0
    body: Fingerprint | None = None
    # For a skill that was only read in part: that output. It counts until the next compaction.
    excerpt: Fingerprint | None = None
    anchored: Fingerprint | None = None
    filled: Filled | None = None
    # Its text has been in the context since the last compaction. Only a pruner can remove it.
    was_present: bool = False
    listed_files: tuple[str, ...] = ()
    # The bodies that we have put back since the last compaction, and whether each outlasts `off`.
    restores: frozenset[tuple[Fingerprint, bool]] = frozenset()
    pin: bool | None = None
    just_pinned: bool = False
    # Why it is only named: the user's own /compact dropped it, or it came with a handoff.
    held: Hold | None = None
    judged_finished: bool = False

    @property
    def texts(self) -> list[Fingerprint]:
        """A message that holds any of these holds the skill."""
        return [text for text in (self.body, self.excerpt, self.anchored) if text]

    @property
    def is_trusted(self) -> bool:
        return self.verified or bool(self.pin)

    def carried(self, enabled: bool) -> set[Fingerprint]:
        """The restored bodies that are still sent. The guard and the audit both use this."""
        return {body for body, outlasts_off in self.restores if enabled or outlasts_off}

    def loaded(self, entry_id: str, load: SkillLoad, run: int) -> Self:
        skill = self.used(run)._replace(
            verified=self.verified or load.registered,
            owners=tuple(dict.fromkeys([*self.owners, *load.owners])),
            # An untrusted file becomes a reference when a trusted skill names it.
            kind=self.kind if self.is_trusted else load.kind,
        )
        if load.excerpt and self.texts and not self.excerpt and not self.judged_finished:
            return skill  # A part of a skill that was seen whole changes nothing about its text.
        skill = skill.reopened(entry_id)._replace(was_present=True)
        return skill._replace(body=load.body, excerpt=load.excerpt, anchored=load.anchored)

    def given_in_a_message(self, name: str, via: str, filled: Filled | None) -> Self:
        return self._replace(name=name, via=via, filled=filled, verified=True, only_by_tool=False)

    def with_listed_file(self, path: str) -> Self:
        others = (known for known in self.listed_files if known != path)
        return self._replace(listed_files=(*others, path)[-MAX_LISTED_FILES:])

    def seen(self, body: Fingerprint | None) -> Self:
        """Keeping its text means that a later edit to the file is not taken for a loss."""
        return self._replace(body=body, was_present=True)

    def compacted(self, entry_id: str) -> Self:
        skill = self.reopened(entry_id)
        return skill._replace(
            excerpt=None,
            restores=frozenset(),
            was_present=False,
            held="carried" if self.held == "carried" else None,
            compactions_since_use=self.compactions_since_use + 1,
        )

    def restored(self, body: Fingerprint, outlasts_off: bool) -> Self:
        """The restored text is the version now loaded. It is no new use."""
        restores = self.restores | {(body, outlasts_off)}
        return self.seen(body)._replace(excerpt=None, held=None, restores=restores)

    def named_instead(self) -> Self:
        return self._replace(restores=frozenset(), was_present=False)

    def hold(self, why: Hold | None) -> Self:
        return self._replace(held=why)

    def finished(self) -> Self:
        return self._replace(judged_finished=True)

    def used(self, run: int) -> Self:
        return self._replace(judged_finished=False, last_run=run, compactions_since_use=0)

    def trusted(self) -> Self:
        return self._replace(verified=True)

    def pinned(self, entry_id: str, run: int) -> Self:
        skill = self.reopened(entry_id).used(run)
        return skill._replace(pin=True, just_pinned=True, only_by_tool=False)

    def unpinned(self) -> Self:
        return self._replace(pin=False)

    def reopened(self, entry_id: str) -> Self:
        return self._replace(since_entry=entry_id, held=None, just_pinned=False)


Step = Callable[[Tracked], Tracked]


def obstacle(
    *, trusted: bool, user_only: bool, excluded: bool = False, finished: bool = False
) -> Obstacle | None:
    """Why a skill may not be restored unasked. None if it may."""
    if not trusted:
        return "unverified"
    if user_only:
        return "user-only"
    if excluded:
        return "excluded"
    return "finished" if finished else None


def standing(
    *, present: bool, finished: bool, excluded: bool, named: bool, wanted: bool
) -> Standing:
    """`named`: already reported as left out. `wanted`: restoring is on, and it is not held."""
    if finished:
        return "finished"
    if present:
        return "in context"
    if excluded:
        return "excluded"
    if named:
        return "left out"
    return "pending" if wanted else "lost"
