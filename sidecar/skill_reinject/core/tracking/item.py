"""A tracked item as it is today: its facts, with what the disk and the settings make of them.

An item can have several roles at once: a skill, a reference, a pin, the plan. Each is a reason to
keep it, and losing one leaves the others. Nothing here is stored.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from ...settings import Settings
from ...stored import Drop, Kind, Role, Target
from .. import paths
from ..patterns import matches
from ..services import Unreadable
from ..skill_format import SkillFile
from ..text import counted
from .file_state import NEVER, Position, Shown, Wishes
from .state import SessionState


@dataclass(eq=False, slots=True)
class Item:
    key: str
    name: str
    kind: Kind
    # The full path of its file today.
    location: str
    file: SkillFile | Unreadable
    # Whether Pi registers it now.
    registered: bool
    # Whether a path in the setting `pinned` matches it.
    matches_pinned_path: bool
    # Whether it is the latest checklist, and has an open box.
    is_plan: bool
    # The trusted skills that name it.
    owners: tuple["Item", ...]
    shown: Shown
    wishes: Wishes
    state: SessionState
    settings: Settings

    @property
    def target(self) -> Target:
        known = self.wishes.target
        location = self.shown.location or (known.location if known else self.location)
        return Target(key=self.key, name=self.name, location=location, kind=self.kind)

    @property
    def role(self) -> Role:
        if self.kind == "skill":
            return "skill"
        if self.is_plan:
            return "plan"
        return "reference" if self.owners else "file"

    @property
    def tracked(self) -> bool:
        """Whether it has any role."""
        loaders = self.shown.loaders
        if self.has_pin or "message" in loaders:
            return True
        if self.kind == "skill":
            return self.wishes.now > NEVER or (bool(loaders) and self.settings.track_read_paths)
        has_role = self.pinned or bool(self.owners) or self.is_plan
        return has_role and bool(loaders) and self.settings.track_read_paths

    @property
    def trusted(self) -> bool:
        """Whether its text may be sent. A file that was only read may be a stranger's."""
        if self.has_pin or self.owners:
            return True
        if self.kind == "skill":
            return self.registered or self.shown.registered or "message" in self.shown.loaders
        return self.pinned or self.shown.plan is not None

    @property
    def by_user(self) -> bool:
        loaders = self.shown.loaders
        return "message" in loaders or "shell" in loaders or self.wishes.now > NEVER

    @property
    def last_use(self) -> Position:
        return max(self.shown.used, self.wishes.now, self.wishes.pin)

    @property
    def has_pin(self) -> bool:
        """By the `pin` command."""
        return self.wishes.pin > NEVER

    @property
    def pinned(self) -> bool:
        """The user's command wins over the user's settings, which win over the skill's author."""
        if self.has_pin:
            return True
        if self.wishes.unpinned or self._is_in(self.settings.exclude):
            return False
        if self.kind == "file":
            return self.matches_pinned_path and bool(self.shown.loaders)
        return (self._is_in(self.settings.pinned) or self._author_says("always")) and self.trusted

    @property
    def excluded(self) -> bool:
        if self.has_pin:
            return False
        if self._is_in(self.settings.exclude):
            return True
        return self._author_says("never") and self.trusted and not self._is_in(self.settings.pinned)

    @property
    def follows_a_pin(self) -> bool:
        """It comes back after any compaction, and in a handoff."""
        return self.pinned or (self.kind == "file" and any(owner.pinned for owner in self.owners))

    @property
    def is_only_a_reference(self) -> bool:
        return self.role == "reference" and not self.pinned

    @property
    def is_for_the_user_only(self) -> bool:
        """Its author keeps it from the model, and neither the user nor a skill asked for it."""
        is_kept = isinstance(self.file, SkillFile) and self.file.is_for_the_user_only
        return is_kept and not (self.by_user or self.pinned or self.owners)

    @property
    def is_only_edited(self) -> bool:
        """The model ticked a box in a checklist that may be anyone's."""
        has_other_role = self.pinned or self.owners or self.wishes.now > NEVER
        return self.is_plan and self.shown.plan == "edited" and not has_other_role

    def is_dropped(self, reason: Drop) -> bool:
        """A later use or wish outranks it, and so does a standing pin."""
        at = self.state.dropped_at(self.key, reason)
        if at <= max(self.last_use, self.wishes.forget) or self.pinned:
            return False
        if reason == "finished":
            return True
        has_lapsed = reason == "/compact" and at < self.state.compaction.at
        return at > self.wishes.restore and not (has_lapsed or self.follows_a_pin)

    @property
    def finished(self) -> bool:
        """Text in the conversation can sway a summariser, so its verdict has limited effect."""
        whose = self.settings.retire_finished
        may_retire = whose == "all" or (whose == "read" and not self.by_user)
        return may_retire and self.is_dropped("finished")

    @property
    def is_new_here(self) -> bool:
        """A fresh pin, or a name from a handoff. This session never had it, so it is not lost."""
        return self.shown.version.at == NEVER

    @property
    def was_carried(self) -> bool:
        return self.state.dropped_at(self.key, "carried") > self.wishes.forget

    @property
    def is_used_lately(self) -> bool:
        """Since the last compaction."""
        return self.last_use > self.state.compaction.at

    @property
    def changed(self) -> bool:
        loaded = self.shown.version.file
        return isinstance(self.file, SkillFile) and loaded not in (None, self.file.fingerprint)

    @property
    def problem(self) -> str | None:
        """Why its file cannot be sent, in words that follow the file's path."""
        if isinstance(self.file, Unreadable):
            return self.file.cause
        if self.kind == "file" or self.registered:
            return None
        # A pasted block can point at any file.
        if not (self.location.lower().endswith(".md") and self.file.is_skill):
            return NOT_A_SKILL
        return UNREGISTERED if self.settings.require_registered else None

    @property
    def listed_files(self) -> list[str]:
        return [paths.join(paths.folder_of(self.location), path) for path in self.shown.listed]

    def _author_says(self, wish: str) -> bool:
        return isinstance(self.file, SkillFile) and self.file.reinject_metadata == wish

    def _is_in(self, patterns: list[str]) -> bool:
        if not patterns:
            return False
        names = [self.name]
        if self.kind == "file":
            path = self.target.location.removeprefix("./")
            names += [self.name.partition("/")[2], path, paths.last_part(path)]
        return any(matches(name, pattern) for name in names if name for pattern in patterns)


NOT_A_SKILL = "is not a UTF-8 Markdown file with skill frontmatter"
UNREGISTERED = "is no longer a registered skill"


def how_many(roles: Iterable[Role]) -> str:
    """Such as "2 skills, 1 reference and the plan"."""
    counts = Counter(roles)
    present = [role for role in get_args(Role) if counts[role]]
    words = ["the plan" if role == "plan" else counted(counts[role], role) for role in present]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
