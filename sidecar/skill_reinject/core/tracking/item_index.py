"""The items' files and the skills' folders, indexed so that a call is checked quickly."""

import re
from collections.abc import Hashable, Iterator
from itertools import pairwise

from .. import paths
from ..skill_format import SkillFile
from .calls import ToolCall
from .item import Item
from .items import Items
from .registry import NameIndex, Registry
from .state import SessionState

# What a shell expands to words that we cannot know.
_EXPANSION = re.compile(r"\$\{?\w+\}?|\{[^{}]*,[^{}]*\}")


class ItemIndex:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._ledger = SessionState()
        self._items = Items(self._ledger, registry, registry.settings)
        self._indexed: set[tuple[str, str]] = set()
        self._files: dict[Hashable, str] = {}
        self._folders: dict[Hashable, str] = {}
        self._folder_names = NameIndex()
        self._skill_texts: dict[str, SkillFile] = {}

    def follow(self, state: SessionState) -> None:
        before, self._ledger = self._ledger, state
        if state.shown is before.shown and state.wishes is before.wishes:
            return
        self._items = Items(state, self._registry, self._registry.settings)
        places = {(key, shown.location) for key, shown in state.shown.items()}
        places |= {(key, "") for key in state.wishes}
        for key, _ in sorted(places - self._indexed):
            self._add(self._items[key])
        self._indexed = places

    def _add(self, item: Item) -> None:
        self._files[self._registry.identity(item.location)] = item.key
        if item.kind == "skill" and isinstance(item.file, SkillFile):
            self._skill_texts[item.key] = item.file
        # A standalone skill shares its folder with unrelated files.
        if item.kind == "skill" and paths.is_skill_file(item.location):
            self._folders[self._registry.identity(paths.folder_of(item.location))] = item.key
            self._folder_names.add(paths.short_name(item.location), item.location)

    def item_at(self, path: str) -> Item | None:
        """Even one that is no longer tracked, since it keeps its key."""
        key = self._files.get(self._registry.identity(path))
        return self._items[key] if key else None

    def skills_above(self, path: str) -> Iterator[tuple[Item, str]]:
        """Each tracked skill under whose folder the path lies, with the path from that folder."""
        for folder in paths.folders_above(path) if self._folders else ():
            key = self._folders.get(self._registry.identity(folder))
            if key and self._items[key].tracked and (inside := paths.relative(path, folder)):
                yield self._items[key], inside

    def skills_that_say(self, word: str) -> list[Item]:
        word = word.lower()
        keys = [key for key, file in self._skill_texts.items() if word in file.searchable]
        return [self._items[key] for key in keys if self._items[key].tracked]

    def references_of(self, skill: Item) -> list[Item]:
        keys = [key for key, shown in self._ledger.shown.items() if skill.key in shown.owners]
        return [self._items[key] for key in keys if self._items[key].tracked]

    def paths_named_by(self, call: ToolCall) -> list[str]:
        """Those of its words that may be documents, pinned files or paths in a skill's folder."""
        registry = self._registry
        if call.tool in ("read", "write", "edit"):
            return [registry.resolve(call.path)] if call.path else []
        words = call.words
        folders = [registry.host.cwd]
        for command, folder in pairwise(words):
            if command in ("cd", "pushd"):
                folders.append(paths.absolute(self._expanded(folder), folders[-1], self._home))
        if not (registry.pinned_paths or self._folder_names.mentioned_in(call.argument_text)):
            words = [word for word in words if paths.is_document(word) or word.endswith("*")]
        spelled = (paths.absolute(self._expanded(w), f, self._home) for w in words for f in folders)
        return list(dict.fromkeys(found for path in spelled for found in self._matching(path)))

    @property
    def _home(self) -> str:
        return self._registry.host.home

    def _expanded(self, word: str) -> str:
        word = re.sub(r"^\$\{?HOME\}?/", "~/", word)
        return _EXPANSION.sub("*", word)

    def _matching(self, path: str) -> list[str]:
        is_a_glob = "*" in path and "\n" not in path
        return (is_a_glob and self._registry.files.matching(path)) or [path]
