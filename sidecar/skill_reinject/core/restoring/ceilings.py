"""Notice that a model has less room than is declared, and notice when that is disproved."""

from ...protocol import Compaction
from ...stored import VERSION, Ceiling
from .delivery import cause_of
from .view import SessionView

# A loop's ceiling ends once a request is this many times its size.
WELL_PAST = 1.5


def overflow(view: SessionView) -> Ceiling | None:
    limits = view.limits
    if limits.model not in view.sizes.refused_by or limits.overflow:
        return None
    size = max(view.sizes.refused_tokens, limits.in_providers_tokens(view.request.tokens), 1)
    if size >= limits.window:
        return None
    return Ceiling(model=limits.model, cause="overflow", tokens=size, accepted=limits.accepted)


def loop(view: SessionView, event: Compaction | None) -> Ceiling | None:
    """`event` is None for a compaction that Pi did not announce."""
    last, known = view.ledger.compaction, view.limits.loop
    if not last or not last.previous_tokens or view.ledger.report:
        return None
    if event and event.reason != "manual":
        return None  # Pi's own compactions are ordinary, however close together.
    if event and not event.interrupted_run and _may_be_typed_by_hand(view, event):
        return None
    if (
        not last.tokens_before
        or max(last.tokens_before, last.previous_tokens) >= view.limits.threshold
    ):
        return None
    if known and known.tokens <= last.tokens_before:
        return None
    return Ceiling(model=view.limits.model, cause="loop", tokens=last.tokens_before)


def disproved(view: SessionView) -> list[Ceiling]:
    limits = view.limits
    taken = view.sizes.largest_since_ceiling.get(limits.model, 0)
    return [
        ceiling.model_copy(update={"v": VERSION, "ended": True})
        for ceiling, factor in ((limits.overflow, 1), (limits.loop, WELL_PAST))
        if ceiling and taken >= ceiling.tokens * factor
    ]


def _may_be_typed_by_hand(view: SessionView, event: Compaction) -> bool:
    """Who wrote a summary says nothing about who asked for it."""
    return event.from_extension or cause_of(view, event).source == "manual"
