"""Say how large the budget is, what limits it, and, for `doctor`, what would move that limit."""

from typing import NamedTuple

from ..budget.limits import ContextLimits, LimitKind
from ..restoring.view import SessionView
from ..text import BYTES_PER_TOKEN

# Text that is denser than this is worth a word.
DENSE_BYTES_PER_TOKEN = 3.3
_KEEP_LESS = "lower compaction.keepRecentTokens, which keeps less recent work"


class Explanation(NamedTuple):
    cause: str
    # It completes "For more,".
    remedy: str


def current_budget(view: SessionView) -> tuple[int, LimitKind]:
    """The budget that has left something out, or else the one that a compaction would bring."""
    for decision in view.decisions.values():
        if decision.limit and decision.limit != "documents":
            return decision.budget, decision.limit
    limits, request = view.limits, view.request
    kept_bytes = request.fixed_bytes + BYTES_PER_TOKEN * limits.compaction.keep_recent_tokens
    now = view.size.tokens - limits.tokens_in(request.restored_bytes())
    after_compaction = min(now, limits.tokens_in(kept_bytes))
    budget = limits.budget(after_compaction, spent=0, wording=0, just_compacted=True)
    return limits.as_shown(budget.total), budget.limit


def cause(kind: LimitKind, limits: ContextLimits) -> str:
    text = _explain(kind, limits).cause
    if kind != "setting" and limits.bytes_per_token < DENSE_BYTES_PER_TOKEN:
        text += f" Text in this session is dense, at {limits.bytes_per_token:.1f} bytes a token."
    return text


def for_the_doctor(tokens: int, kind: LimitKind, limits: ContextLimits) -> str:
    remedy = _explain(kind, limits).remedy
    return f"about {tokens:,} tokens. {cause(kind, limits)} For more, {remedy}."


def _explain(kind: LimitKind, limits: ContextLimits) -> Explanation:
    match kind:
        case "setting" | "documents":
            return Explanation(
                "The setting maxTokens is the limit.", "raise skillReinject.maxTokens"
            )
        case "threshold":
            return Explanation(
                f"Restores take half the room before Pi compacts, at {limits.threshold:,} tokens.",
                f"use a model with a larger window, or {_KEEP_LESS}",
            )
        case "small window":
            return Explanation(
                "What Pi keeps after a compaction nearly fills the window.",
                f"use a model with a larger window, or {_KEEP_LESS}",
            )
        case "refusal":
            refused = limits.refusal.tokens if limits.refusal else 0
            return Explanation(
                f"The model refused a request of about {refused:,} tokens. This limit ends when "
                "it takes one that large.",
                f"use a model that takes more, or {_KEEP_LESS}",
            )
        case "loop":
            compacted_at = limits.loop.tokens if limits.loop else 0
            return Explanation(
                f"Another extension compacts at about {compacted_at:,} tokens. This limit ends "
                "when the context grows well past that size.",
                "raise the size at which that extension compacts",
            )
        case "unseen":
            return Explanation(
                "Pi cannot count restored text here, as the server reports no usage or an "
                "extension edits the context. So restores take half of what Pi's reserve can "
                "spare.",
                "raise compaction.reserveTokens",
            )
        case "undercount":
            return Explanation(
                "Pi would undercount this text, and ask for a longer answer than the window has "
                "left.",
                "lower this model's maxTokens in models.json",
            )
