"""Learn that a model has less room than is declared, and notice when that is disproved.

The request's size is passed as a function, since measuring it is seldom needed.
"""

import re
from collections.abc import Callable, Mapping

from ...stored import LearnedLimit
from .limits import ContextLimits
from .request_size import RequestSize
from .sharing import PIS_ANSWER_MARGIN
from .usage import CutAnswer, UsageStats

# A loop's limit ends once a request is this many times its size.
WELL_PAST = 1.5
# Pi's cap on an answer falls below this only for the model's own maxTokens, or for lack of room.
PIS_USUAL_ANSWER_CAP = 32_768
# Servers cap answers at round numbers such as 4,096 or 8,000, and some stop a token short.
SERVER_CAP_STEPS = (1_000, 1_024)

# Those in force, by model and cause.
LearnedLimits = Mapping[tuple[str, str], LearnedLimit]


def with_limit(limits: LearnedLimits, limit: LearnedLimit) -> LearnedLimits:
    changed = {**limits, (limit.model, limit.cause): limit}
    if limit.ended:
        del changed[limit.model, limit.cause]
    return changed


def after_overflow(
    limits: ContextLimits, usage: UsageStats, measure: Callable[[], RequestSize]
) -> LearnedLimit | None:
    overflow = usage.overflow
    if not overflow or limits.model not in overflow.models:
        return None
    if limits.refusal:
        return None  # The limit that is in force follows the largest accepted request already.
    if overflow.cut_answer is None and _confirms_the_window(limits):
        return None
    request = measure()
    accepted = limits.accepted if usage.reports_usage else request.last_accepted
    if overflow.cut_answer is None:
        largest_possible = request.at_most(limits.model)
        size = min(largest_possible, max(request.tokens, accepted + 1))
    elif _ended_at_the_true_window(overflow.cut_answer, limits, request):
        # A request of exactly that size would leave no room for an answer, so it counts as over.
        size = largest_possible = max(sum(overflow.cut_answer), accepted + 1)
    else:
        return None
    if size >= limits.window:
        return None
    return LearnedLimit(
        model=limits.model,
        cause="overflow",
        tokens=int(size),
        accepted=accepted,
        proved=largest_possible < limits.threshold,
    )


def _confirms_the_window(limits: ContextLimits) -> bool:
    """Whether the server's refusal quotes the declared window, which is then the true one."""
    numbers = re.findall(r"\d+(?:,\d{3}\b)*", limits.servers_words)
    return str(limits.window) in (number.replace(",", "") for number in numbers)


def _ended_at_the_true_window(
    answer: CutAnswer, limits: ContextLimits, request: RequestSize
) -> bool:
    """Whether nothing but a smaller window explains the cut. The request itself was accepted."""
    if not answer.input or not answer.output:
        return False  # The server has left out a count, as gateways do for reasoning.
    if sum(answer) < limits.accepted:
        return False  # The model has taken more than that.
    if any(answer.output > 1 and (answer.output + 1) % step <= 1 for step in SERVER_CAP_STEPS):
        return False
    left_by_pi = (
        limits.window - max(answer.input, request.tokens * request.overcount) - PIS_ANSWER_MARGIN
    )
    asked_for = min(limits.longest_answer, left_by_pi, PIS_USUAL_ANSWER_CAP)
    # Only half, since we know what Pi asked for only roughly.
    return answer.output < asked_for / 2


def after_loop(limits: ContextLimits, usage: UsageStats) -> LearnedLimit | None:
    """Returns a limit if another extension has compacted twice in a row, just after a restore.

    Call it only for a compaction that is neither Pi's own nor typed by hand.
    """
    size, earlier_size = usage.compacted_at, usage.also_compacted_at
    if not size or not earlier_size:
        return None
    if max(size, earlier_size) >= limits.threshold:
        return None  # Pi would have compacted there too.
    if limits.loop and limits.loop.tokens <= size:
        return None
    return LearnedLimit(model=limits.model, cause="loop", tokens=size)


def disproved(
    limits: ContextLimits, usage: UsageStats, measure: Callable[[], RequestSize]
) -> list[LearnedLimit]:
    """Returns an entry that ends each limit which the model has now gone past."""
    if not limits.refusal and not limits.loop:
        return []
    taken = usage.largest_since_limit.get(limits.model, 0)
    was_last_accepted = usage.answers > 0 and not usage.has_last_answer_failed
    if was_last_accepted and not usage.reports_usage:
        taken = measure().last_accepted
    ended = []
    if limits.refusal and (taken >= limits.refusal.tokens or _is_corrected(limits, usage)):
        ended.append(limits.refusal)
    if limits.loop and taken >= limits.loop.tokens * WELL_PAST:
        ended.append(limits.loop)
    return [limit.model_copy(update={"ended": True}) for limit in ended]


def _is_corrected(limits: ContextLimits, usage: UsageStats) -> bool:
    """Whether the user has since declared the window that the server named."""
    # An answer that was cut just now may be about to teach the same limit again.
    is_cut = usage.overflow is not None and usage.overflow.cut_answer is not None
    return _confirms_the_window(limits) and not is_cut
