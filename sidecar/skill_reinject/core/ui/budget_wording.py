"""Say what limits the budget, and what would raise it."""

from ..budget import Budget, Limits

# Text that is denser than this is worth a word.
DENSE_BYTES_PER_TOKEN = 3.3
_KEEP_LESS = "For more, lower compaction.keepRecentTokens"


def explain(budget: Budget, limits: Limits) -> str:
    text = _bound(budget, limits)
    if budget.bound != "setting" and limits.bytes_per_token < DENSE_BYTES_PER_TOKEN:
        text += f" Text in this session is dense, at {limits.bytes_per_token:.1f} bytes a token."
    return text


def _bound(budget: Budget, limits: Limits) -> str:
    if budget.bound == "overflow" and limits.overflow:
        return (
            f"The model refused a request of about {limits.overflow.tokens:,} tokens. This limit "
            "ends when it takes one that large. If it never will, correct contextWindow in "
            "models.json."
        )
    if budget.bound == "loop" and limits.loop:
        return (
            f"Another extension compacts at about {limits.loop.tokens:,} tokens. Raise its "
            "threshold; this limit ends when the context grows well past that size."
        )
    if budget.bound == "threshold":
        return (
            f"Restores take half the room before Pi compacts, at {limits.threshold:,} tokens. "
            f"{_KEEP_LESS} or reserveTokens."
        )
    if budget.bound == "small window":
        return f"What Pi keeps after a compaction nearly fills the window. {_KEEP_LESS}."
    if budget.bound == "answer":
        return f"The model needs the rest of the window for its answer. {_KEEP_LESS}."
    return "The setting skillReinject.maxTokens is the limit. For more, raise it."
