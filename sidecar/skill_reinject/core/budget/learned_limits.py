"""Notice that a model has less room than is declared, and notice when that is disproved."""

from collections.abc import Callable, Mapping

from ...stored import LearnedLimit
from .limits import ContextLimits
from .request_size import RequestSize
from .usage import UsageStats

# A loop's ceiling ends once a request is this many times its size.
WELL_PAST = 1.5

# Those in force, by model and cause.
LearnedLimits = Mapping[tuple[str, str], LearnedLimit]


def with_ceiling(ceilings: LearnedLimits, ceiling: LearnedLimit) -> LearnedLimits:
    key = ceiling.model, ceiling.cause
    others = {known: value for known, value in ceilings.items() if known != key}
    return others if ceiling.ended else {**others, key: ceiling}


def after_refusal(
    room: ContextLimits, history: UsageStats, count: Callable[[], RequestSize]
) -> LearnedLimit | None:
    refusal = history.refusal
    if not refusal or room.model not in refusal.models or room.refusal:
        return None
    if refusal.output_tokens is not None and refusal.output_tokens >= room.longest_answer:
        return None  # The answer was simply too long.
    request = count()
    accepted = room.accepted if history.reports_usage else request.last_accepted
    most = request.at_most(room.model)
    size = int(min(most, max(request.tokens, accepted + 1)))
    if size >= room.window:
        return None
    proved = most < room.threshold
    return LearnedLimit(
        model=room.model, cause="overflow", tokens=size, accepted=accepted, proved=proved
    )


def after_loop(room: ContextLimits, history: UsageStats) -> LearnedLimit | None:
    """For a compaction that is neither Pi's own nor typed by hand."""
    size, earlier = history.compacted_at, history.also_compacted_at
    if not (size and earlier) or max(size, earlier) >= room.threshold:
        return None
    if room.loop and room.loop.tokens <= size:
        return None
    return LearnedLimit(model=room.model, cause="loop", tokens=size)


def disproved(
    room: ContextLimits, history: UsageStats, count: Callable[[], RequestSize]
) -> list[LearnedLimit]:
    limits = [(c, factor) for c, factor in ((room.refusal, 1), (room.loop, WELL_PAST)) if c]
    taken = history.largest_since_ceiling.get(room.model, 0)
    if limits and history.answers and not (history.reports_usage or history.has_failed):
        taken = count().last_accepted
    return [
        ceiling.model_copy(update={"ended": True})
        for ceiling, factor in limits
        if taken >= ceiling.tokens * factor
    ]
