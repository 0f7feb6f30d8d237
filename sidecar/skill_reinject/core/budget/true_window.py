"""Find the window that a server really has (SPEC.md, "The server's true window").

Pi assumes 128,000 tokens for a model that declares no window, and most local set-ups declare none.
A server shows a smaller one in two ways: it states the number when it refuses a request, or it
drops messages past that size. The session's model is then given that window, in memory, and Pi's
threshold, its cap on answers and our compaction values all follow.

A wrong guess would shrink the user's window, so only the wordings in the table below count.
"""

import re
from typing import Literal, NamedTuple

from ...settings import PiCompaction
from . import sharing
from .sharing import Contents

_NUMBER = r"(\d{1,3}(?:,\d{3}){1,2}|\d{3,9})\b"
_WORDINGS = [
    # llama.cpp
    rf"exceeds the available context size \({_NUMBER} tokens\)",
    # vLLM and OpenAI
    rf"maximum context length is {_NUMBER} tokens",
    rf"exceeds model's maximum context length \({_NUMBER}\)",
    # SGLang
    rf"longer than the model's context length \({_NUMBER} tokens\)",
    rf"exceeds the model's maximum context length of {_NUMBER} tokens",
    # LM Studio
    rf"loaded with context length of only {_NUMBER} tokens",
    rf">= n_ctx(?:: | \(){_NUMBER}",
    # Anthropic
    rf"prompt is too long: \d+ tokens > {_NUMBER} maximum",
]
_STATES_A_WINDOW = re.compile("|".join(_WORDINGS), re.IGNORECASE)

Evidence = Literal["refusal", "dropping"]


class ShownWindow(NamedTuple):
    tokens: int
    evidence: Evidence


def stated_in(error: str) -> int | None:
    """Returns the window that a server's error states, if we know its wording."""
    found = _STATES_A_WINDOW.search(error)
    return int(found[found.lastindex or 0].replace(",", "")) if found else None


def can_be_worked_in(window: int, loaded: PiCompaction, fixed_tokens: float) -> bool:
    """Whether Pi could go on in this window. `fixed_tokens` is the system prompt and the tools.

    Pi caps each answer at what the window has left. If it never compacts, or a compaction leaves
    nothing for an answer, the true window would stop a session that goes on in bare Pi.
    """
    if window < sharing.SMALL_WINDOWS.start or not loaded.enabled:
        return False
    values = sharing.keeping_at_most(sharing.usual_values(loaded, window), 0, window)
    shares = sharing.after_a_compaction(window, values, Contents(fixed_tokens), overcount=1)
    return shares.room > 0 and shares.room_under_the_ceiling > 0
