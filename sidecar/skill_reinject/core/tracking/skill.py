"""A tracked item as it is today: its records, its file, and what the settings make of it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, get_args

from ...stored import Kind
from ..machine import Unreadable
from ..paths import folder_of
from ..skill_format import SkillFile
from ..text import counted
from .lifecycle import Obstacle, Tracked, obstacle


class Skill(NamedTuple):
    """A skill, a pinned file or a reference: one file, however many paths led to it."""

    name: str
    location: str
    file: SkillFile | Unreadable
    registered: bool
    # One for each path, the most recently used first.
    records: tuple[Tracked, ...]
    pinned: bool = False
    excluded: bool = False
    finished: bool = False
    # For a reference, the skills that name it.
    owners: tuple["Skill", ...] = ()

    @property
    def kind(self) -> Kind:
        return self.latest.kind

    @property
    def latest(self) -> Tracked:
        return self.records[0]

    @property
    def tracked_as(self) -> list[str]:
        return [record.location for record in self.records]

    @property
    def trusted(self) -> bool:
        """A file that was only read is trusted once Pi registers it or the user pins it."""
        return (
            self.registered
            or self.kind == "file"
            or any(record.is_trusted for record in self.records)
        )

    @property
    def follows_a_pin(self) -> bool:
        """It comes back after any compaction, and in a handoff."""
        return self.pinned or any(owner.pinned for owner in self.owners)

    @property
    def by_user(self) -> bool:
        return any(record.by_user for record in self.records)

    @property
    def is_for_the_user_only(self) -> bool:
        """Its author keeps it from the model, and the user has not asked for it."""
        if self.by_user or self.pinned or not isinstance(self.file, SkillFile):
            return False
        return self.file.is_for_the_user_only

    @property
    def obstacle(self) -> Obstacle | None:
        return obstacle(
            trusted=self.trusted,
            user_only=self.is_for_the_user_only,
            excluded=self.excluded,
            finished=self.finished,
        )

    @property
    def text(self) -> SkillFile | None:
        """What a restore would hold: the file, or what a loader made of this version of it."""
        if not isinstance(self.file, SkillFile):
            return None
        filled = self.latest.filled
        if filled and filled.source == self.file.fingerprint:
            return SkillFile(filled.text, plain=True)
        return self.file

    @property
    def changed(self) -> bool:
        loaded = self.latest.body
        if not isinstance(self.file, SkillFile) or loaded in (None, self.file.fingerprint):
            return False
        return self.text is None or loaded != self.text.fingerprint

    @property
    def listed_files(self) -> list[str]:
        """Under today's folder, in case the skill has moved."""
        folder = folder_of(self.location)
        paths = (
            folder + path.removeprefix(folder_of(record.location))
            for record in self.records
            for path in record.listed_files
        )
        return list(dict.fromkeys(paths))


def how_many(items: Iterable[Skill]) -> str:
    """Such as "2 skills and 1 reference"."""
    counts = Counter(item.kind for item in items)
    return " and ".join(counted(counts[kind], kind) for kind in get_args(Kind) if counts[kind])
