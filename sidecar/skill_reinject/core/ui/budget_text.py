"""Say how large the budget is, what limits it, and, for `doctor`, what would move that limit."""

from typing import NamedTuple

from ...settings import PiCompaction, Source
from ..budget.limits import ContextLimits, LimitKind
from ..restoring.view import SessionView
from ..services import Room
from ..text import byte_length, clipped, printable

# Text that is denser than this is worth a word.
DENSE_BYTES_PER_TOKEN = 3.3
MAX_QUOTE_LENGTH = 400
_WHOSE: dict[Source, str] = {
    "pi": "Pi's default",
    "user": "your setting",
    "fitted": "fitted by this extension",
}


class Explanation(NamedTuple):
    cause: str
    # It completes "For more,".
    remedy: str


def room(view: SessionView) -> Room:
    """The budget that has left something out, or else the one that a compaction brings."""
    limits, model = view.limits, view.call.selected_model
    forecast = view.forecast._replace(limits=limits)
    request = forecast.request
    if summary := view.context.summary:
        # A real compaction may have kept less than it could.
        now = view.size.tokens - limits.tokens_in(view.request.restored_bytes())
        request = min(now, forecast._replace(summary_bytes=byte_length(summary)).request)
    for decision in view.decisions.values():
        if decision.limit and decision.limit != "documents":
            return Room(model, forecast, decision.budget, decision.limit)
    budget = limits.budget(request, spent=0, wording=0)
    return Room(model, forecast, limits.as_shown(budget.total), budget.limit)


def values_in_force(compaction: PiCompaction) -> str:
    reserve = f"reserveTokens {compaction.reserve_tokens:,}"
    keep = f"keepRecentTokens {compaction.keep_recent_tokens:,}"
    if len(compaction.sources) == 1:
        return f"{reserve}, {keep} ({_WHOSE[compaction.keep_source]})"
    return (
        f"{reserve} ({_WHOSE[compaction.reserve_source]}), "
        f"{keep} ({_WHOSE[compaction.keep_source]})"
    )


def cause(kind: LimitKind, limits: ContextLimits) -> str:
    text = _explain(kind, limits).cause
    if kind != "setting" and limits.bytes_per_token < DENSE_BYTES_PER_TOKEN:
        text += f" Text in this session is dense, at {limits.bytes_per_token:.1f} bytes a token."
    return text


def about_the_refusal(limits: ContextLimits) -> str:
    """The server's own words often hold its true window, and our estimate is not that."""
    if words := printable(clipped(limits.servers_words, MAX_QUOTE_LENGTH)):
        return f'The model refused a request, with the words "{words}".'
    refused = limits.refusal.tokens if limits.refusal else 0
    return f"The model refused a request of about {refused:,} tokens."


def remedy(kind: LimitKind, limits: ContextLimits) -> str:
    return _explain(kind, limits).remedy


def _explain(kind: LimitKind, limits: ContextLimits) -> Explanation:
    match kind:
        case "setting" | "documents":
            return Explanation(
                "The setting maxTokens is the limit.", "raise skillReinject.maxTokens"
            )
        case "threshold":
            return Explanation(
                f"Restores take half the room before Pi compacts, at {limits.threshold:,} tokens.",
                "use a larger window, or shorten what every request holds: AGENTS.md, the list "
                "of skills and the tools",
            )
        case "refusal":
            return Explanation(
                f"{about_the_refusal(limits)} This limit ends when it takes one that large.",
                "give this model's true window as contextWindow in models.json",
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
