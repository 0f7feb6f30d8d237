"""How many tokens a restore may take without harming the session (SPEC.md, "Budget").

The room is what is left before a size that a request should not reach, such as Pi's threshold. A
restore takes half of the smallest room, so that the work has the other half before Pi compacts
again. With a threshold of 50,000, a request of 20,000 and 200 for our own sentences, texts get
(50,000 - 20,000 - 200) / 2 = 14,900 tokens.
"""

from typing import Literal, NamedTuple

from ...settings import PiCompaction
from ...stored import LearnedLimit, Restore
from ..text import BYTES_PER_TOKEN
from .request_size import PIS_BYTES_PER_TOKEN

# A server that refused a request has some room above the largest that it accepted.
AFTER_REFUSAL_TOKENS = 500
# The lead-in and the names are sent even where there is no room for a skill.
LEAST_WORDING_TOKENS = 400
# Pi caps an answer at the window less the request and this margin.
PIS_ANSWER_MARGIN = 4_096
# With less, Pi cuts answers just before it compacts.
LEAST_RESERVE = PIS_ANSWER_MARGIN + 2_048
# For that cap, Pi sizes new text by its characters: at this many a token, or a little fewer.
PIS_CHARACTERS_PER_TOKEN = 4
# The share of `maxTokens` that documents may take together.
DOCUMENTS_SHARE = 0.5

LimitKind = Literal["setting", "documents", "threshold", "refusal", "loop", "unseen", "undercount"]


class Budget(NamedTuple):
    # For all texts, and what earlier restores have left of that.
    total: float
    tokens: float
    # For our own sentences.
    wording: float
    # The limit that left the least.
    limit: LimitKind
    # The size of the request that it was worked out for.
    request: float


class ContextLimits(NamedTuple):
    """What is known about the room in one model. A window or an answer of 0 is unknown."""

    model: str
    window: int
    longest_answer: int
    compaction: PiCompaction
    max_tokens: int
    bytes_per_token: float = BYTES_PER_TOKEN
    # The largest request that the model has taken.
    accepted: int = 0
    refusal: LearnedLimit | None = None
    loop: LearnedLimit | None = None
    # The server's words when it last refused a request, if this branch has them.
    servers_words: str = ""
    # Pi's count of the context cannot see our text, so it compacts too late by that much.
    is_unseen: bool = False
    reports_usage: bool = True

    @property
    def threshold(self) -> int:
        """The request size at which Pi compacts."""
        return self.window - self.compaction.reserve_tokens

    def tokens_in(self, size_in_bytes: float) -> float:
        return size_in_bytes / self.bytes_per_token

    def as_shown(self, tokens: float) -> int:
        """The user reads sizes, and sets `maxTokens`, at four bytes a token."""
        return round(tokens * self.bytes_per_token / BYTES_PER_TOKEN)

    def budget(self, request: float, spent: float, wording: float) -> Budget:
        """`spent` is the part of the request that counts against this budget."""
        shares: dict[LimitKind, float] = {
            "setting": self.tokens_in(self.max_tokens * BYTES_PER_TOKEN)
        }
        if self.window > 0:
            wording = self._wording_that_fits(wording, request - spent)
            shares |= self._shares(request - spent, wording)
        limit = min(shares, key=lambda kind: shares[kind])
        total = max(0, shares[limit])
        return Budget(total, max(0, total - spent), wording, limit, request)

    def risks_a_refusal(self, request: float, uncounted: float) -> bool:
        """`uncounted` is the part of the request that Pi fails to count.

        Pi may allow the answer all that it thinks is left of the window, but its margin. Some
        servers refuse a request that, with that allowance, passes the window.
        """
        asks_for_the_rest = 0 < self.window < request + self.longest_answer
        return asks_for_the_rest and uncounted > PIS_ANSWER_MARGIN

    def least_window_for(self, request: float) -> int:
        """A restore suits its own model, and any other that would not compact this request."""
        return min(self.window, int(request) + self.compaction.reserve_tokens)

    def has_outgrown(self, restore: Restore) -> bool:
        """Whether it was made for more room than there is. Left in, it could fail every request."""
        if self.refusal and not restore.after_refusal:
            return True
        return 0 < self.window < restore.least_window

    def _wording_that_fits(self, wanted: float, request: float) -> float:
        """Our sentences get a quarter of the room, and never eat into the answer's margin."""
        least_room = min(self._rooms(request).values())
        share = max(LEAST_WORDING_TOKENS, least_room / 4)
        to_the_window = self.window - PIS_ANSWER_MARGIN - request
        return max(0, min(wanted, share, to_the_window / 4))

    def _shares(self, request: float, wording: float) -> dict[LimitKind, float]:
        shares = {kind: (room - wording) / 2 for kind, room in self._rooms(request).items()}
        if self.refusal:
            shares["refusal"] = max(shares["refusal"], AFTER_REFUSAL_TOKENS)
        return shares

    def _rooms(self, request: float) -> dict[LimitKind, float]:
        """What is left before each size that a request should not reach."""
        rooms: dict[LimitKind, float] = {"threshold": self.threshold - request}
        if self.refusal:
            accepted = max(self.accepted, self.refusal.accepted)
            rooms["refusal"] = min(accepted, self.refusal.tokens) - request
        # A request that is past the other extension's threshold cannot be pushed over it.
        if self.loop and request < self.loop.tokens:
            rooms["loop"] = self.loop.tokens - request
        if self.is_unseen and self.compaction.enabled:
            rooms["unseen"] = self._spare_reserve()
        return rooms

    def _spare_reserve(self) -> float:
        """What is left of the window for an answer when Pi is about to compact."""
        spare = self.compaction.reserve_tokens - PIS_ANSWER_MARGIN
        if self.reports_usage or self.compaction.reserve_source != "fitted":
            return spare
        # With no usage, Pi counts the same text as larger for the answer's cap than for its
        # threshold. A fitted reserve is so small that this difference takes most of it.
        return spare - self.threshold * (PIS_CHARACTERS_PER_TOKEN / PIS_BYTES_PER_TOKEN - 1)


class TextSize(NamedTuple):
    bytes: int
    characters: int
    is_a_document: bool


class RemainingBudget:
    """A budget, as it is being spent."""

    def __init__(self, limits: ContextLimits, budget: Budget, document_bytes: int) -> None:
        """`document_bytes` is what documents take in earlier restores."""
        self.budget = budget
        self._limits = limits
        self._bytes = 0
        self._characters = 0
        self._document_bytes = document_bytes

    @property
    def spent_tokens(self) -> float:
        return self._limits.tokens_in(self._bytes)

    @property
    def free_tokens(self) -> float:
        return max(0, self.budget.tokens - self.spent_tokens)

    def limit_on(self, size: TextSize) -> LimitKind | None:
        """Returns what keeps a text of this size out, or None if it fits."""
        limits = self._limits
        tokens = limits.tokens_in(self._bytes + size.bytes)
        if tokens > self.budget.tokens:
            return self.budget.limit
        most_document_bytes = DOCUMENTS_SHARE * limits.max_tokens * BYTES_PER_TOKEN
        if size.is_a_document and self._document_bytes + size.bytes > most_document_bytes:
            return "documents"
        pis_count = (self._characters + size.characters) / PIS_CHARACTERS_PER_TOKEN
        if limits.risks_a_refusal(self.budget.request + tokens, uncounted=tokens - pis_count):
            return "undercount"
        return None

    def spend(self, size: TextSize) -> None:
        self._bytes += size.bytes
        self._characters += size.characters
        if size.is_a_document:
            self._document_bytes += size.bytes
