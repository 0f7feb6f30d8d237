"""Make the items: find each file today, the skills that it belongs to, and the latest documents."""

from collections import Counter
from collections.abc import Hashable
from typing import Protocol

from ...protocol import RegisteredSkill
from ...settings import Settings
from ...stored import DocumentKind, Kind
from .. import paths
from ..file_text import FileText
from ..patterns import Pattern
from ..services import Unreadable
from .file_state import NEVER, FileState
from .item import Item, Standing
from .state import SessionState

# So many of each kind are sent, and so many more in all are named (SPEC.md, "Documents").
SENT_DOCUMENTS, NAMED_DOCUMENTS = 3, 5


class FileResolver(Protocol):
    """Today's registry and disk. The audit, which has neither, gives a stand-in."""

    pinned: list[Pattern]
    excluded: list[Pattern]

    def absolute(self, location: str) -> str: ...

    def identity(self, path: str) -> Hashable: ...

    def content(self, path: str, kind: Kind) -> FileText | Unreadable: ...

    def at(self, path: str) -> RegisteredSkill | None: ...

    def named(self, name: str) -> RegisteredSkill | None: ...

    def is_pinned_by_path(self, path: str) -> bool: ...


class Items:
    """Each item is made when it is first asked for, since that looks at the disk."""

    def __init__(self, state: SessionState, resolver: FileResolver, settings: Settings) -> None:
        self._state = state
        self._resolver = resolver
        self._settings = settings
        self._made: dict[str, Item] = {}

    def __getitem__(self, key: str) -> Item:
        if key not in self._made:
            item = self._made[key] = self._located(key)
            self._match_settings(item)
            # Only now that it is known, since two skills may name each other.
            item.owners = tuple(self._owners_of(item))
            if item.kind == "file":
                self._follow_a_move(item)
        return self._made[key]

    def current(self) -> list[Item]:
        """Returns one item for each file, the latest used first and the references last.

        Documents that are too old to have a place are left out.
        """
        files = self._state.files
        places = _DocumentPlaces()
        # Two keys can come to mean one file, as by a link. The later use or `forget` counts.
        by_identity: dict[Hashable, Item] = {}
        for key in sorted(files, key=lambda key: _last_change(files[key]), reverse=True):
            if self._is_an_old_document(files[key], places):
                continue
            item = self[key]
            if by_identity.setdefault(self._resolver.identity(item.location), item) is item:
                item.standing = places.take(item.state) if _is_a_document(item) else None
        return sorted(by_identity.values(), key=lambda item: item.role == "reference")

    def _is_an_old_document(self, file: FileState, places: "_DocumentPlaces") -> bool:
        if not file.is_only_a_document or places.standing_for(file):
            return False
        if not self._resolver.pinned:
            return True
        return not self._resolver.is_pinned_by_path(self._resolver.absolute(file.location))

    def _located(self, key: str) -> Item:
        file = self._state.file_state(key)
        name, location = file.name, self._resolver.absolute(file.location or key)
        registered = self._registered(file, location) if file.kind == "skill" else None
        if registered:
            name, location = registered.name, registered.location
        return Item(
            key=key,
            name=name,
            kind=file.kind,
            location=location,
            file=self._resolver.content(location, file.kind),
            registered=registered is not None,
            state=file,
            settings=self._settings,
            last_compaction=self._state.compaction.at,
        )

    def _registered(self, file: FileState, location: str) -> RegisteredSkill | None:
        """Finds the skill in Pi's registry by its path, or else by its name, as after a move."""
        resolver = self._resolver
        if at_its_path := resolver.at(location):
            return at_its_path
        if file.loaders and not file.was_installed_or_typed:
            return None  # A file that was only read can claim any name.
        namesake = resolver.named(file.name)
        if not namesake:
            return None
        # Pi's registry is out of date if its file has gone and ours is still there.
        if isinstance(resolver.content(namesake.location, "skill"), FileText):
            return namesake
        return None if isinstance(resolver.content(location, "skill"), FileText) else namesake

    def _match_settings(self, item: Item) -> None:
        item.is_in_exclude = any(map(item.matches, self._resolver.excluded))
        if item.kind == "skill":
            item.is_in_pinned = any(map(item.matches, self._resolver.pinned))
        else:
            item.is_in_pinned = self._resolver.is_pinned_by_path(item.location)

    def _owners_of(self, item: Item) -> list[Item]:
        owners = []
        for key in item.state.owners:
            owner = self[key]
            if owner.state.forgotten_at > item.state.loaded_at:
                continue  # A skill that is forgotten takes its references with it.
            if owner.tracked and owner.is_vouched_for and not owner.is_for_the_user_only:
                owners.append(owner)
        return owners

    def _follow_a_move(self, reference: Item) -> None:
        """Points a reference at its skill's new folder, if the skill has moved."""
        for owner in reference.owners:
            for was_at in map(self._resolver.absolute, (owner.key, owner.target.location)):
                if was_at == owner.location:
                    continue
                if inside := paths.relative(reference.location, paths.folder_of(was_at)):
                    reference.location = paths.join(paths.folder_of(owner.location), inside)
                    reference.file = self._resolver.content(reference.location, "file")
                    return


class _DocumentPlaces:
    """Gives out the places for documents, to the most recently used first."""

    def __init__(self) -> None:
        self._sent: Counter[DocumentKind | None] = Counter()
        self._named = 0

    def standing_for(self, file: FileState) -> Standing | None:
        may_be_sent = file.document != "touched" or file.asked_at > NEVER
        if may_be_sent and self._sent[file.document] < SENT_DOCUMENTS:
            return "latest"
        return "older" if self._named < NAMED_DOCUMENTS else None

    def take(self, file: FileState) -> Standing | None:
        standing = self.standing_for(file)
        if standing == "latest":
            self._sent[file.document] += 1
        elif standing:
            self._named += 1
        return standing


def _is_a_document(item: Item) -> bool:
    """Whether the item takes one of the places for documents.

    A finished document keeps its place, so that a verdict brings no older one back.
    """
    if item.kind != "file" or item.state.document is None:
        return False
    if item.is_missing or item.pinned or item.excluded or not item.has_a_load_that_counts:
        return False
    # While one of its skills is in use, it is that skill's reference.
    return all(owner.finished or owner.excluded for owner in item.owners)


def _last_change(file: FileState) -> tuple[int, ...]:
    return max(file.last_use, file.forgotten_at)
