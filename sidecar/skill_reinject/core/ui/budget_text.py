"""Say how large the budget is, what limits it, and, for `doctor`, what would move that limit."""

import re
from typing import NamedTuple

from ...settings import PiCompaction, Source
from ..budget.limits import ContextLimits, LimitKind
from ..budget.outlook import Outlook
from ..budget.sharing import ROOM_FOR_AN_ANSWER
from ..text import clipped, joined_briefly, printable, tokens

# Text that is denser than this is worth a word.
DENSE_BYTES_PER_TOKEN = 3.3
MAX_QUOTE_LENGTH = 400
_MESSAGE_IN_JSON = re.compile(r'"(?:message|error)":\s*"((?:[^"\\]|\\.)*+)"')
_FOR_MORE_OF_THE_WINDOW = (
    "use a larger window, or shorten what every request holds: AGENTS.md, the list of skills and "
    "the tools"
)
_WHOSE: dict[Source, str] = {
    "pi": "Pi's default",
    "user": "your setting",
    "fitted": "fitted by this extension",
}


class Explanation(NamedTuple):
    cause: str
    # It completes "For more,".
    remedy: str


def shown_budget(outlook: Outlook) -> int:
    """Returns the budget after the next compaction, in the tokens that the user reads."""
    return outlook.limits.as_shown(outlook.budget.total)


def about_what_will_not_fit(outlook: Outlook) -> str:
    names = joined_briefly([name for name, _ in outlook.left_out])
    needed = sum(tokens(size.bytes) for _, size in outlook.demand.texts)
    return (
        f"After a compaction, there will be no room for {names}. The skills and pins in use take "
        f"{needed:,} tokens, and the budget is about {shown_budget(outlook):,}."
    )


def where_the_window_goes(outlook: Outlook) -> str:
    """Lists the shares of the window after a compaction, in the provider's tokens."""
    shares, skills = outlook.shares, outlook.fitting_tokens
    parts = {
        "system prompt": shares.system_prompt,
        "tools": shares.tools,
        "summary": shares.summary,
        "kept messages": shares.kept,
        "skills and pins": skills,
        "free": max(0, shares.room - skills),
        "Pi's reserve": shares.reserve,
    }
    listed = ", ".join(f"{name} {round(size):,}" for name, size in parts.items())
    return f"{shares.window:,} tokens. After a compaction: {listed}"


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
    """Quotes the server, whose words often hold its true window. Pi passes on its raw JSON."""
    message = _MESSAGE_IN_JSON.search(limits.servers_words)
    words = message[1].replace('\\"', '"') if message else limits.servers_words
    if words and "{" not in words:
        quote = printable(clipped(words, MAX_QUOTE_LENGTH))
        return f'The model refused a request, with the words "{quote}".'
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
                "That is half of what is free after a compaction.",
                _FOR_MORE_OF_THE_WINDOW,
            )
        case "ceiling":
            return Explanation(
                f"A request must leave {ROOM_FOR_AN_ANSWER:,} tokens of the window for the answer.",
                _FOR_MORE_OF_THE_WINDOW,
            )
        case "refusal":
            return Explanation(
                f"{about_the_refusal(limits)} This limit ends when it takes one that large.",
                "declare this model's true window as its contextWindow, and select it again",
            )
        case "loop":
            compacted_at = limits.loop.tokens if limits.loop else 0
            return Explanation(
                f"Another extension compacts at about {compacted_at:,} tokens. This limit ends "
                "when the context grows well past that size.",
                "raise the size at which that extension compacts",
            )
        case "stuck":
            return Explanation(
                "The model needs all the room for the files that it keeps reading.",
                _FOR_MORE_OF_THE_WINDOW,
            )
        case "undercount":
            return Explanation(
                "Pi would undercount this text, and ask for a longer answer than the window has "
                "left.",
                "lower this model's maxTokens in models.json",
            )
