"""Restore the user's request in progress (SPEC.md, "The request in progress").

With Pi's own keepRecentTokens, a prompt usually stays in the context to the end of its run. We make
Pi keep less, so we can be the reason that "leave the tests alone" is summarised away. We therefore
put those words back after a compaction in the middle of a run.
"""

from collections.abc import Iterable, Mapping
from math import inf

from ...stored import MessageId
from ..file_text import FileText
from ..text import BYTES_PER_TOKEN, byte_length
from ..tracking.item import Item
from ..tracking.runs import Typed

MAX_TOKENS = 1_000


def as_received(typed: Iterable[Typed], sent: Mapping[MessageId, str] | None) -> list[Typed]:
    """Returns the messages as the provider got them.

    Beside a filter, `sent` has their texts from the outgoing requests. A message that it lacks is
    left out, since we do not know what the filter made of it.
    """
    if sent is None:
        return list(typed)
    return [Typed(message, sent[message]) for message, _ in typed if message in sent]


def without_files(text: str, items: Iterable[Item]) -> str:
    """Takes out each item's text, as in `pi @PLAN.md`, since the item comes back by itself."""
    for item in items:
        if isinstance(item.file, FileText) and item.file.is_in(text):
            text = text.replace(item.file.body, "")
    return text.strip()


def those_that_fit(texts: list[str], most_bytes: float = inf) -> list[str]:
    """Chooses whole messages: the prompt first, and then the latest. They keep their order."""
    most_bytes = min(most_bytes, MAX_TOKENS * BYTES_PER_TOKEN)
    places = range(len(texts))
    chosen = []
    for place in [*places[:1], *reversed(places[1:])]:
        if 0 < (size := byte_length(texts[place])) <= most_bytes:
            chosen.append(place)
            most_bytes -= size
    return [texts[place] for place in sorted(chosen)]
