"""Which text of an item may go to this provider (SPEC.md, "What may be sent").

We add our text after every other extension has had its say, so nothing filters it. And the user has
chosen only skills and pins, so any other file may hold a secret. Each item therefore has one of two
sources:

    FromDisk     the file as it is now: for a skill or a pin, where no extension can filter
    AsObserved   only what the provider has received in earlier requests; had.py works that out

`Disclosure` chooses between them.
"""

from typing import Protocol

from ...protocol import Call, Filter, Host
from ...settings import Settings
from ...stored import Audience, Observation, Part, Restore
from ..file_text import FileText
from ..text import digest
from ..tracking.item import Item
from ..tracking.texts import Texts
from . import had, rules
from .decision import NOT_LOOKED_AT, Naming
from .spelling import is_in_system_prompt


class TextSource(Protocol):
    def text(self, item: Item) -> FileText | None:
        """Returns the text that a restore may hold. If there is none, only the path can be sent."""

    def naming(self, item: Item) -> Naming:
        """Returns the name and the path under which the model may be told of the item."""

    def is_unchecked(self, item: Item) -> bool:
        """Whether only the next request can show which text may be sent."""

    def went_to_another_provider(self, item: Item) -> bool:
        """Whether a text could be sent, but for a change of provider."""


class FromDisk:
    def __init__(self, texts: Texts) -> None:
        self._texts = texts

    def text(self, item: Item) -> FileText | None:
        if not isinstance(item.file, FileText):
            return None
        filled = None if item.changed else self._texts.get(item.state.copy.filled_digest)
        return filled or item.file

    def naming(self, item: Item) -> Naming:
        return Naming(item.name, item.location)

    def is_unchecked(self, item: Item) -> bool:
        return False

    def went_to_another_provider(self, item: Item) -> bool:
        return False


class AsObserved:
    def __init__(self, texts: Texts, audience: Audience, may_hide_paths: bool) -> None:
        self.may_hide_paths = may_hide_paths
        self._texts = texts
        self._audience = audience

    def observation(self, item: Item) -> Observation | None:
        """Returns what this provider has received of the item, behind today's filters."""
        seen = item.state.observation_for(self._audience.provider)
        return seen if seen and seen.audience.has_every_filter_of(self._audience) else None

    def text(self, item: Item) -> FileText | None:
        seen = self.observation(item)
        return had.todays_text(seen, item, self._texts) if seen else None

    def naming(self, item: Item) -> Naming:
        if not self.may_hide_paths:
            return Naming(item.name, item.location)
        seen = self.observation(item)
        if seen and seen.location_digest == digest(item.location):
            return Naming(seen.name, seen.path)
        return NOT_LOOKED_AT

    def is_unchecked(self, item: Item) -> bool:
        return bool(item.state.unobserved)

    def went_to_another_provider(self, item: Item) -> bool:
        for seen in item.state.observations:
            if seen.audience.provider == self._audience.provider:
                continue
            is_behind_todays_filters = seen.audience.has_every_filter_of(self._audience)
            if is_behind_todays_filters and had.todays_text(seen, item, self._texts):
                return True
        return False


class Disclosure:
    """What may go to the provider of one call, behind its filters."""

    def __init__(self, call: Call, host: Host, settings: Settings, texts: Texts) -> None:
        self._host = host
        self._trusts_all = settings.bypass_filters is True
        # The extensions that can filter, less those that the user trusts.
        self.filters = [other for other in call.filters if not _is_trusted(other, settings)]
        self.trusted = [other for other in call.filters if other not in self.filters]
        self._audience = Audience(
            provider=call.provider,
            filters=[other.id for other in self.filters],
            trusted=[other.id for other in self.trusted],
        )
        self._from_disk = FromDisk(texts)
        self._as_observed = AsObserved(texts, self._audience, may_hide_paths=False)
        self._as_filtered = AsObserved(texts, self._audience, may_hide_paths=True)

    def source_of(self, item: Item) -> TextSource:
        if self.filters:
            return self._as_filtered
        if item.state.is_filtered and not self._trusts_all:
            return self._as_filtered  # A `read` has shown a filter where we saw none.
        return self._from_disk if item.is_chosen else self._as_observed

    def had_by(self, item: Item) -> str:
        """Returns the one provider that may get the item's text, or "" if the text is from disk."""
        return "" if self.source_of(item) is self._from_disk else self._audience.provider

    @property
    def audience_of_a_new_restore(self) -> Audience | None:
        return None if self._trusts_all else self._audience

    # without-sidecar.ts repeats these two, for the restores that it sends by itself.

    def may_send_again(self, restore: Restore) -> bool:
        """Whether a stored restore may go to this provider, behind today's filters.

        Beside a filter, even a restore's names and paths are for one audience only.
        """
        if not self.filters:
            return True
        then = restore.audience or Audience()
        is_same_provider = then.provider == self._audience.provider
        return is_same_provider and then.has_every_filter_of(self._audience)

    def may_keep(self, part: Part, restore: Restore, item: Item) -> bool:
        """Whether this part of a restore may go out again, given that the restore may."""
        if not part.digest:
            # The model may have skipped a part of any other file on purpose.
            return item.is_chosen or not rules.is_an_order(part)
        had_by = part.had_by
        if restore.audience and restore.audience.filters:
            had_by = restore.audience.provider
        if had_by:
            return had_by == self._audience.provider
        return self.source_of(item) is self._from_disk

    def may_quote(self, description: str, item: Item) -> bool:
        """Whether the summariser may be given a skill's description.

        Beside a filter, it may only if the system prompt has carried those words.
        """
        if self.source_of(item) is self._from_disk:
            return True
        return is_in_system_prompt(description, self._host)


def _is_trusted(other: Filter, settings: Settings) -> bool:
    if isinstance(settings.bypass_filters, bool):
        return settings.bypass_filters
    return other.can_be_trusted and other.name in settings.bypass_filters
