"""Find each item's file today, and the skills that it belongs to."""

from collections.abc import Hashable
from functools import cached_property
from typing import Protocol

from ...protocol import RegisteredSkill
from ...settings import Settings
from ...stored import Kind
from .. import paths
from ..services import Unreadable
from ..skill_format import SkillFile
from .file_state import NEVER, Shown
from .item import Item
from .state import SessionState


class FileResolver(Protocol):
    """Today's registry and disk. The audit, which has neither, gives a stand-in."""

    def absolute(self, location: str) -> str: ...

    def identity(self, path: str) -> Hashable: ...

    def content(self, path: str, kind: Kind) -> SkillFile | Unreadable: ...

    def at(self, path: str) -> RegisteredSkill | None: ...

    def named(self, name: str) -> RegisteredSkill | None: ...

    def is_pinned_by_path(self, path: str) -> bool: ...

    def has_open_box(self, path: str) -> bool: ...


class Items:
    def __init__(self, state: SessionState, surroundings: FileResolver, settings: Settings) -> None:
        self._ledger = state
        self._surroundings = surroundings
        self._settings = settings
        self._made: dict[str, Item] = {}

    def all(self) -> list[Item]:
        """One for each file, tracked or not: the most recently used first, and references last."""
        items = [self[key] for key in self._ledger.shown | self._ledger.wishes]
        items.sort(key=lambda item: max(item.last_use, item.wishes.forget), reverse=True)
        # Two keys can come to mean one file, as by a link. The later use or `forget` counts.
        by_file: dict[Hashable, Item] = {}
        for item in items:
            by_file.setdefault(self._surroundings.identity(item.location), item)
        return sorted(by_file.values(), key=lambda item: item.role == "reference")

    def __getitem__(self, key: str) -> Item:
        if key not in self._made:
            item = self._made[key] = self._located(key)
            # After it is known, since two skills may name each other.
            item.owners = tuple(self._owners_of(item))
            if item.kind == "file":
                self._follow_a_move(item)
        return self._made[key]

    def _located(self, key: str) -> Item:
        state, around = self._ledger, self._surroundings
        shown, wishes = state.shown_of(key), state.wishes_of(key)
        known = shown if shown.location else wishes.target or shown
        name, kind, location = known.name, known.kind, around.absolute(known.location or key)
        registered = self._registered(name, location, shown) if kind == "skill" else None
        if registered:
            name, location = registered.name, registered.location
        is_latest_checklist = shown.plan is not None and key == self._latest_checklist
        return Item(
            key=key,
            name=name,
            kind=kind,
            location=location,
            file=around.content(location, kind),
            registered=bool(registered),
            matches_pinned_path=kind == "file" and around.is_pinned_by_path(location),
            is_plan=is_latest_checklist and around.has_open_box(location),
            owners=(),
            shown=shown,
            wishes=wishes,
            state=state,
            settings=self._settings,
        )

    def _registered(self, name: str, location: str, shown: Shown) -> RegisteredSkill | None:
        """By its path, or else by its name. An only-read file can claim any name."""
        around = self._surroundings
        if at_its_path := around.at(location):
            return at_its_path
        is_only_read = shown.loaders and not (shown.registered or "message" in shown.loaders)
        if is_only_read or not (namesake := around.named(name)):
            return None
        has_gone = isinstance(around.content(namesake.location, "skill"), Unreadable)
        is_out_of_date = has_gone and isinstance(around.content(location, "skill"), SkillFile)
        return None if is_out_of_date else namesake

    def _owners_of(self, item: Item) -> list[Item]:
        """A skill that has been forgotten since takes its references with it."""
        owners = (self[key] for key in item.shown.owners)
        return [
            owner
            for owner in owners
            if owner.wishes.forget < item.shown.used and owner.tracked and owner.trusted
            if not owner.is_for_the_user_only
        ]

    def _follow_a_move(self, reference: Item) -> None:
        around = self._surroundings
        for owner in reference.owners:
            was_at = [around.absolute(path) for path in (owner.key, owner.shown.location) if path]
            for folder in (paths.folder_of(path) for path in was_at if path != owner.location):
                if inside := paths.relative(reference.location, folder):
                    reference.location = paths.join(paths.folder_of(owner.location), inside)
                    reference.file = around.content(reference.location, "file")
                    return

    @cached_property
    def _latest_checklist(self) -> str | None:
        """Even one that is done or forgotten, so that no older one takes its place."""
        moments = {shown.plan_at: key for key, shown in self._ledger.shown.items()}
        latest = max(moments, default=NEVER)
        return moments[latest] if latest > NEVER else None
