"""Say what limits the budget, and what would move that limit."""

from math import ceil

from ..budget.advice import compaction_for
from ..budget.limits import PIS_ANSWER_MARGIN, Budget, ContextLimits, LimitKind
from ..restoring.rules import Decision
from ..restoring.view import SessionView
from ..text import BYTES_PER_TOKEN, tokens

# Text that is denser than this is worth a word.
DENSE_BYTES_PER_TOKEN = 3.3


def cause(bound: LimitKind, room: ContextLimits) -> str:
    text = _cause(bound, room)
    if bound != "setting" and room.bytes_per_token < DENSE_BYTES_PER_TOKEN:
        text += f" Text in this session is dense, at {room.bytes_per_token:.1f} bytes a token."
    return text


def typical_budget(view: SessionView) -> Budget:
    """As it would be just after a compaction, which is when it matters."""
    room, request = view.room, view.request
    kept = room.tokens_in(
        request.fixed_bytes + BYTES_PER_TOKEN * room.compaction.keep_recent_tokens
    )
    now = view.count.tokens - room.tokens_in(request.restored_bytes)
    return room.budget(min(now, kept), spent=0, wording=0, just_compacted=True)


def limit_and_advice(view: SessionView) -> str:
    """There is advice only once the budget has left something out."""
    decisions = list(view.decisions.values())
    left_out = next((decision for decision in decisions if decision.reason == "no room"), None)
    if not (left_out and left_out.bound):
        return cause(typical_budget(view).bound, view.room)
    return f"{cause(left_out.bound, view.room)} For more, {remedy(view, left_out, decisions)}."


def remedy(view: SessionView, left_out: Decision, decisions: list[Decision]) -> str:
    """What would make room for all that is due, as a clause."""
    room, budget = view.room, left_out.budget
    assert budget, "what has no room was held against a budget"
    due = sum(d.size for d in decisions if d.action == "send" or d.reason == "no room")
    size = due + view.request.restored_bytes
    needed = room.tokens_in(size)
    match left_out.bound:
        case "setting":
            return f"set skillReinject.maxTokens to {_rounded_up(tokens(size)):,}"
        case "unseen":
            reserve = _rounded_up(2 * needed + budget.wording + PIS_ANSWER_MARGIN)
            return f"set compaction.reserveTokens to {reserve:,}"
        case "undercount":
            answer = max(0, int(room.window - budget.request - needed)) // 1_000 * 1_000
            return f"set this model's maxTokens in models.json to {answer:,}"
        case "loop":
            return "raise the size at which the other extension compacts"
        case "refusal":
            return "lower compaction.keepRecentTokens, or use a model that takes more"
    spent = room.tokens_in(view.request.restored_bytes)
    without_ours = budget._replace(request=budget.request - spent)
    fixed = room.tokens_in(view.request.fixed_bytes)
    better = compaction_for(needed, room, without_ours, fixed)
    if not better:
        return "use a model with a larger window"
    was, now = room.compaction.model_dump(), better.model_dump()
    changes = [f"compaction.{key} to {value:,}" for key, value in now.items() if value != was[key]]
    return f"set {' and '.join(changes)}" if changes else "wait for the next compaction"


def _cause(bound: LimitKind, room: ContextLimits) -> str:
    if bound == "refusal" and room.refusal:
        return (
            f"The model refused a request of about {room.refusal.tokens:,} tokens. This limit "
            "ends when it takes one that large."
        )
    if bound == "loop" and room.loop:
        return (
            f"Another extension compacts at about {room.loop.tokens:,} tokens. This limit ends "
            "when the context grows well past that size."
        )
    if bound == "threshold":
        return f"Restores take half the room before Pi compacts, at {room.threshold:,} tokens."
    if bound == "small window":
        return "What Pi keeps after a compaction nearly fills the window."
    if bound == "unseen":
        return (
            "Pi cannot count restored text here, as the server reports no usage or an extension "
            "edits the context. So restores take half of what Pi's reserve can spare."
        )
    if bound == "undercount":
        return (
            "Pi would undercount this text, and ask for a longer answer than the window has left."
        )
    return "The setting skillReinject.maxTokens is the limit."


def _rounded_up(count: float) -> int:
    return ceil(count / 100) * 100
