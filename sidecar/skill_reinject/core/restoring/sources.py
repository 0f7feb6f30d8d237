"""Which text of an item may go to this provider (SPEC.md, "What may be sent").

We add our text after every other extension has had its say, so nothing filters it. Each item
therefore has one of two sources:

    FromDisk     the file as it is now
    AsObserved   only what the model has had in earlier requests; had.py works that out

`Disclosure` chooses between them. No other module of this package decides what may go out.
"""

from typing import Protocol

from ...protocol import Call, Host
from ...settings import Settings
from ...stored import Audience, Observation, Restore
from ..file_text import FileText
from ..text import digest
from ..tracking.item import Item
from ..tracking.texts import Texts
from .decision import NOT_LOOKED_AT, Naming
from .spelling import is_in_system_prompt


class TextSource(Protocol):
    def text(self, item: Item) -> FileText | None:
        """What a restore may hold. Without a text, the item can only be named."""

    def naming(self, item: Item) -> Naming:
        """How the model may be told of the item."""

    def is_unchecked(self, item: Item) -> bool:
        """Whether only the next request can show which text may be sent."""


class FromDisk:
    def __init__(self, texts: Texts) -> None:
        self._texts = texts

    def text(self, item: Item) -> FileText | None:
        if not isinstance(item.file, FileText):
            return None
        filled = None if item.changed else self._texts.get(item.state.copy.filled)
        return filled or item.file

    def naming(self, item: Item) -> Naming:
        return Naming(item.name, item.location)

    def is_unchecked(self, item: Item) -> bool:
        return False


class AsObserved:
    def __init__(self, texts: Texts, audience: Audience) -> None:
        self._texts = texts
        self._audience = audience

    def observation(self, item: Item) -> Observation | None:
        """What today's audience has had of the item."""
        seen = item.state.observation
        return seen if seen and seen.audience.vouches_for(self._audience) else None

    def text(self, item: Item) -> FileText | None:
        seen = self.observation(item)
        if not seen or not isinstance(item.file, FileText):
            return None
        if seen.digest_after_edits == item.file.digest:
            return item.file
        if seen.stands_for_digest == item.file.digest:
            return self._texts.get(seen.text_digest)
        return None

    def naming(self, item: Item) -> Naming:
        seen = self.observation(item)
        if seen and seen.location_digest == digest(item.location):
            return Naming(seen.name, seen.path)
        return NOT_LOOKED_AT

    def is_unchecked(self, item: Item) -> bool:
        return bool(item.state.unobserved)


class Disclosure:
    """What may go to the provider of one call, behind its filters."""

    def __init__(self, call: Call, host: Host, settings: Settings, texts: Texts) -> None:
        self._host = host
        self._is_bypassed = settings.bypass_filters
        self.filters = [] if self._is_bypassed else call.filters
        self.audience = Audience(provider=call.provider, filters=[f.id for f in self.filters])
        self._from_disk = FromDisk(texts)
        self._as_observed = AsObserved(texts, self.audience)

    def source_of(self, item: Item) -> TextSource:
        return self._as_observed if self.filters else self._from_disk

    @property
    def audience_of_a_new_restore(self) -> Audience | None:
        return None if self._is_bypassed else self.audience

    def may_send_again(self, restore: Restore) -> bool:
        # What was made under `bypassFilters` has been through no filter.
        return (restore.audience or Audience()).vouches_for(self.audience)

    def may_quote(self, description: str) -> bool:
        """For a skill's description, which Pi puts in the system prompt."""
        return not self.filters or is_in_system_prompt(description, self._host)
