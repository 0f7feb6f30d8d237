"""The items' files and the skills' folders, indexed so that a tool call is checked quickly."""

from collections.abc import Hashable, Iterator

from .. import paths
from ..file_text import FileText
from .item import Item
from .items import Items
from .registry import NameIndex, Registry
from .state import SessionState


class ItemIndex:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._state = SessionState()
        self._items = Items(self._state, registry, registry.settings)
        # The key and the location of each item that has been indexed.
        self._indexed: set[tuple[str, str]] = set()
        self._keys_by_file: dict[Hashable, str] = {}
        self._keys_by_folder: dict[Hashable, str] = {}
        self._folder_names = NameIndex()
        self._skill_texts: dict[str, FileText] = {}

    def follow(self, state: SessionState) -> None:
        before, self._state = self._state, state
        if state.files is before.files:
            return
        self._items = Items(state, self._registry, self._registry.settings)
        # There may be hundreds of documents, so those are found by their key alone.
        places = {
            (key, file.location) for key, file in state.files.items() if not file.is_only_a_document
        }
        for key, _ in sorted(places - self._indexed):
            self._add(self._items[key])
        self._indexed = places

    def _add(self, item: Item) -> None:
        self._keys_by_file[self._registry.identity(item.location)] = item.key
        if item.kind != "skill":
            return
        if isinstance(item.file, FileText):
            self._skill_texts[item.key] = item.file
        # A standalone skill shares its folder with unrelated files.
        if paths.is_skill_file(item.location):
            folder = self._registry.identity(paths.folder_of(item.location))
            self._keys_by_folder[folder] = item.key
            self._folder_names.add(paths.short_name(item.location), item.location)

    def item_at(self, path: str) -> Item | None:
        """Returns the item whose file this is, even if it is no longer tracked."""
        if key := self._keys_by_file.get(self._registry.identity(path)):
            return self._items[key]
        if not paths.is_markdown(path):
            return None
        key = paths.portable(path, self._registry.host.cwd)
        if not self._state.file_state(key).document:
            key = self.key_of_a_document(path)
        return self._items[key] if self._state.file_state(key).document else None

    def key_of_a_document(self, path: str) -> str:
        """Returns the key for a new document, which is the same whichever link leads to it."""
        real_path = self._registry.files.real_path
        return paths.portable(real_path(path), real_path(self._registry.host.cwd))

    def skills_above(self, path: str) -> Iterator[tuple[Item, str]]:
        """Yields each tracked skill whose folder holds the path, and the path from that folder."""
        if not self._keys_by_folder:
            return
        for folder in paths.folders_above(path):
            key = self._keys_by_folder.get(self._registry.identity(folder))
            if key and self._items[key].tracked and (inside := paths.relative(path, folder)):
                yield self._items[key], inside

    def mentions_a_skills_folder(self, text: str) -> bool:
        return bool(self._folder_names.mentioned_in(text))

    def skills_that_say(self, word: str) -> list[Item]:
        word = word.lower()
        keys = [key for key, file in self._skill_texts.items() if word in file.searchable]
        return self._tracked(keys)

    def references_of(self, skill: Item) -> list[Item]:
        keys = [key for key, file in self._state.files.items() if skill.key in file.owners]
        return self._tracked(keys)

    def _tracked(self, keys: list[str]) -> list[Item]:
        return [self._items[key] for key in keys if self._items[key].tracked]
