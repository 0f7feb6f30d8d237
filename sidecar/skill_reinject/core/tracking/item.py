"""An item: one file's state, with what today's disk and settings make of it.

An item can have several roles at once: a skill, a reference, a pin, a document. Each is a reason to
keep it, and losing one leaves the others. Nothing here is stored.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from ...settings import Settings
from ...stored import Drop, Kind, Role, Target
from .. import paths
from ..file_text import FileText
from ..patterns import Pattern
from ..services import Unreadable
from ..text import counted, joined
from .file_state import NEVER, FileState, Position

NOT_A_SKILL = "is not a UTF-8 Markdown file with skill frontmatter"
UNREGISTERED = "is no longer a registered skill"

# A document's place: among the latest, whose text is sent, or the older, whose path is.
Standing = Literal["latest", "older"]


@dataclass(eq=False, slots=True)
class Item:
    key: str
    name: str
    kind: Kind
    # The full path of its file today.
    location: str
    file: FileText | Unreadable
    # Whether Pi registers it now.
    registered: bool
    state: FileState
    settings: Settings
    last_compaction: Position

    # items.py fills these in, as they depend on the other items or on the disk.
    # The skills of which it is a reference.
    owners: tuple["Item", ...] = ()
    standing: Standing | None = None
    is_in_pinned: bool = False
    is_in_exclude: bool = False

    @property
    def target(self) -> Target:
        location = self.state.location or self.location
        return Target(key=self.key, name=self.name, location=location, kind=self.kind)

    @property
    def role(self) -> Role:
        if self.kind == "skill":
            return "skill"
        if self.standing:
            return "document"
        if self.owners:
            return "reference"
        return "document" if self.state.document and not self.pinned else "file"

    @property
    def is_chosen(self) -> bool:
        """Whether the user chose this file's text, by installing a skill or by pinning the file.

        Only such a file is read from disk. Any other may hold something, such as a password, that
        the model has never seen.
        """
        return self.kind == "skill" or self.pinned

    def matches(self, pattern: Pattern) -> bool:
        if self.kind == "skill":
            return pattern.matches_skill(self.name, self.location)
        if self.state.owners:
            # A reference also goes by its path from the skill's folder, and by its file name.
            names = [self.name, self.name.partition("/")[2], paths.last_part(self.location)]
            return pattern.matches(names, self.location)
        return pattern.matches([] if pattern.is_a_path else [self.name], self.location)

    # Whether we keep it at all.

    @property
    def tracked(self) -> bool:
        """Whether it has any role."""
        if self.has_pin:
            return True
        if self.kind == "skill":
            return self.is_asked_for or self.has_a_load_that_counts
        has_a_role = self.pinned or bool(self.owners) or self.standing is not None
        return has_a_role and self.has_a_load_that_counts

    @property
    def has_a_load_that_counts(self) -> bool:
        if "message" in self.state.loaders:
            return True
        return bool(self.state.loaders) and self.settings.track_read_paths

    @property
    def is_vouched_for(self) -> bool:
        """Whether the user or Pi stands behind this file, so that its text may be sent.

        A file that the model merely read may come from anyone.
        """
        if self.has_pin or self.owners:
            return True
        if self.kind == "skill":
            return self.registered or self.state.was_installed_or_typed
        return self.pinned or self.state.document is not None

    @property
    def is_for_the_user_only(self) -> bool:
        """Whether its author keeps it from the model, and no user or skill has asked for it."""
        if not isinstance(self.file, FileText) or not self.file.is_for_the_user_only:
            return False
        return not (self.by_user or self.pinned or self.owners)

    # What the user and the author want. A command wins over `exclude`, which wins over `pinned`,
    # which wins over the author.

    @property
    def has_pin(self) -> bool:
        """Whether the user has pinned it with the command `pin`."""
        return self.state.pinned_at > NEVER

    @property
    def is_asked_for(self) -> bool:
        """Whether the user has run `now` with its name."""
        return self.state.asked_at > NEVER

    @property
    def by_user(self) -> bool:
        loaders = self.state.loaders
        return "message" in loaders or "shell" in loaders or self.is_asked_for

    @property
    def is_users(self) -> bool:
        """Whether it is a document that the user sent the model to."""
        return self.role == "document" and self.state.document == "users"

    @property
    def pinned(self) -> bool:
        if self.has_pin:
            return True
        if self.state.is_unpinned or self.is_in_exclude:
            return False
        if self.kind == "file":
            return self.is_in_pinned and bool(self.state.loaders)
        if self.is_in_pinned or self._author_says("always"):
            return self.is_vouched_for  # One that is not installed cannot pin itself.
        return False

    @property
    def excluded(self) -> bool:
        if self.has_pin:
            return False
        if self.is_in_exclude:
            return True
        if self.is_in_pinned:
            return False
        return self._author_says("never") and self.is_vouched_for

    @property
    def follows_a_pin(self) -> bool:
        """Whether it is pinned, or is a reference of a pinned skill."""
        if self.pinned:
            return True
        return self.kind == "file" and any(owner.pinned for owner in self.owners)

    def _author_says(self, value: str) -> bool:
        return isinstance(self.file, FileText) and self.file.reinject_metadata == value

    # Whether it has been let go.

    def is_dropped(self, reason: Drop) -> bool:
        dropped_at = self.state.dropped_at.get(reason, NEVER)
        if dropped_at <= self.state.last_use:
            return False  # It was never dropped, or has been used since.
        if self.pinned:
            return False
        if reason == "finished":
            return True
        if self.follows_a_pin or dropped_at < self.state.recalled_at:
            return False
        if reason == "/compact":
            return dropped_at > self.last_compaction  # It holds only until the next compaction.
        return True

    @property
    def finished(self) -> bool:
        """Whether a verdict of the summariser has retired it.

        Text in the conversation can sway a summariser, so by default no verdict retires what the
        user loaded.
        """
        if not self.is_dropped("finished"):
            return False
        if self.settings.retire_finished == "read":
            return not self.by_user
        return self.settings.retire_finished == "all"

    # What the model has received of it.

    @property
    def is_new_here(self) -> bool:
        """Whether no request of this session has held it, as for a fresh pin or after a handoff."""
        return self.state.copy.at == NEVER and not self.is_only_edited

    @property
    def is_an_unsent_pin(self) -> bool:
        """Whether the user pinned it in this session, and no request has held its text yet."""
        return self.has_pin and self.is_new_here and not self.was_carried

    @property
    def is_only_edited(self) -> bool:
        """Whether it became a document by an edit, and no load has shown it since."""
        if self.state.copy.at > NEVER or self.was_carried:
            return False
        return not self.is_chosen and self.state.document is not None

    @property
    def was_carried(self) -> bool:
        return "carried" in self.state.dropped_at

    @property
    def is_used_lately(self) -> bool:
        """Whether it has been used since the last compaction."""
        return self.state.last_use > self.last_compaction

    @property
    def changed(self) -> bool:
        """Whether the file differs from the copy that the model had last."""
        if not isinstance(self.file, FileText) or not self.state.copy.file_digest:
            return False
        return self.state.copy.file_digest != self.file.digest

    @property
    def problem(self) -> str | None:
        """Why its file cannot be sent, in words that follow the file's path."""
        if isinstance(self.file, Unreadable):
            return self.file.cause
        if self.kind == "file" or self.registered:
            return None
        # A pasted block can point at any file.
        if not self.location.lower().endswith(".md") or not self.file.is_skill:
            return NOT_A_SKILL
        return UNREGISTERED if self.settings.require_registered else None

    @property
    def is_missing(self) -> bool:
        return isinstance(self.file, Unreadable) and self.file.missing


def how_many(roles: Iterable[Role]) -> str:
    """Counts the roles in words, such as "2 skills, 1 reference and 1 document"."""
    counts = Counter(roles)
    return joined([counted(counts[role], role) for role in get_args(Role) if counts[role]])
