"""The budget for one restore: the smallest that any limit allows (SPEC.md, "Budget").

sharing.py gives the two limits that come from the window. This module adds the setting `maxTokens`,
and what the session has learnt about the model. For example, the window may allow 8,140 tokens. If
the model has refused a request, and the largest that it took is 3,000 tokens larger than this one,
the budget is half of those 3,000.
"""

from typing import Literal, NamedTuple

from ...stored import LearnedLimit, Restore
from ..text import BYTES_PER_TOKEN
from .sharing import PIS_ANSWER_MARGIN, Shares

# A server that refused a request has some room above the largest that it accepted.
AFTER_REFUSAL_TOKENS = 500
# The lead-in and the names are sent even where there is no room for a skill.
LEAST_WORDING_TOKENS = 400
# When Pi caps an answer, it counts new text at no more than this many characters a token. The
# oldest supported Pi uses exactly this, and later ones 3.5.
MOST_CHARACTERS_PER_PIS_TOKEN = 4
# The share of `maxTokens` that documents may take together.
DOCUMENTS_SHARE = 0.5

LimitKind = Literal[
    "setting", "documents", "threshold", "ceiling", "refusal", "loop", "stuck", "undercount"
]


class Budget(NamedTuple):
    # For all texts, and what earlier restores have left of that.
    total: float
    tokens: float
    # For our own sentences.
    wording: float
    # The limit that allows the least.
    limit: LimitKind
    # The size of the request that it was worked out for.
    request: float


class ContextLimits(NamedTuple):
    """What is known about one model's limits. A window or an answer of 0 is unknown."""

    model: str
    window: int
    longest_answer: int
    reserve_tokens: int
    max_tokens: int
    bytes_per_token: float = BYTES_PER_TOKEN
    # The largest request that the model has taken.
    accepted: int = 0
    refusal: LearnedLimit | None = None
    loop: LearnedLimit | None = None
    # The server's words when it last refused a request, if this branch has them.
    servers_words: str = ""
    # Pi has no usage to go by, so it sizes the whole request by its characters.
    is_sized_by_characters: bool = True
    # The model needs all the room for the files that it keeps reading. circles.py explains it.
    is_stuck: bool = False

    @property
    def threshold(self) -> int:
        """The size of a request at which Pi compacts."""
        return self.window - self.reserve_tokens

    def tokens_in(self, size_in_bytes: float) -> float:
        return size_in_bytes / self.bytes_per_token

    def as_shown(self, tokens: float) -> int:
        """Converts the provider's tokens to those that the user reads, which are four bytes."""
        return round(tokens * self.bytes_per_token / BYTES_PER_TOKEN)

    def budget(
        self, shares: Shares, wording: float, spent: float = 0, is_for_now: bool = False
    ) -> Budget:
        """Returns the budget of a request that has these shares.

        `spent` is our text that the request holds already. The command `now` is the user's explicit
        wish, so its budget heeds only `maxTokens` and the limits past which a request would fail.
        """
        allowed: dict[LimitKind, float] = {
            "setting": self.tokens_in(self.max_tokens * BYTES_PER_TOKEN)
        }
        if self.window > 0:
            wording = self._wording_that_fits(wording, shares)
            allowed |= self._allowed_in_the_window(shares, wording, is_for_now)
        limit = min(allowed, key=lambda kind: allowed[kind])
        total = max(0, allowed[limit])
        return Budget(total, max(0, total - spent), wording, limit, shares.request + spent)

    def risks_a_refusal(self, request: float, uncounted: float) -> bool:
        """Whether Pi would ask for a longer answer than the window has left.

        Pi may allow the answer all that it thinks is left, but for its margin. Some servers refuse
        a request that passes the window with that allowance. `uncounted` is the part of the request
        that Pi fails to count, as it does with Chinese text.
        """
        asks_for_the_rest = 0 < self.window < request + self.longest_answer
        return self.is_sized_by_characters and asks_for_the_rest and uncounted > PIS_ANSWER_MARGIN

    def least_window_for(self, request: float) -> int:
        """Returns the smallest window that would not compact this request, or this model's own."""
        return min(self.window, int(request) + self.reserve_tokens)

    def has_outgrown(self, restore: Restore) -> bool:
        """Whether the restore was made for more room than there is, and so could fail requests."""
        if self.refusal and not restore.after_refusal:
            return True
        return 0 < self.window < restore.least_window

    def _allowed_in_the_window(
        self, shares: Shares, wording: float, is_for_now: bool
    ) -> dict[LimitKind, float]:
        allowed: dict[LimitKind, float] = {}
        learnt = self._learnt_rooms(shares.request)
        if not is_for_now:
            allowed["threshold"] = shares.half_of_the_room(wording)
        allowed["ceiling"] = shares.room_under_the_ceiling - wording
        if "refusal" in learnt:
            allowed["refusal"] = max((learnt["refusal"] - wording) / 2, AFTER_REFUSAL_TOKENS)
        if "loop" in learnt and not is_for_now:
            allowed["loop"] = (learnt["loop"] - wording) / 2
        if self.is_stuck and not is_for_now:
            allowed["stuck"] = 0
        return allowed

    def _wording_that_fits(self, wanted: float, shares: Shares) -> float:
        """Gives our sentences a quarter of the room at most, and none of Pi's margin."""
        least_room = min([shares.room, *self._learnt_rooms(shares.request).values()])
        share = max(LEAST_WORDING_TOKENS, least_room / 4)
        to_the_margin = self.window - PIS_ANSWER_MARGIN - shares.request * shares.overcount
        return max(0, min(wanted, share, to_the_margin / 4))

    def _learnt_rooms(self, request: float) -> dict[LimitKind, float]:
        """Returns what is left before each size that the session has learnt to stay under."""
        rooms: dict[LimitKind, float] = {}
        if self.refusal:
            accepted = max(self.accepted, self.refusal.accepted)
            rooms["refusal"] = min(accepted, self.refusal.tokens) - request
        # A request that is past the other extension's threshold cannot be pushed over it.
        if self.loop and request < self.loop.tokens:
            rooms["loop"] = self.loop.tokens - request
        return rooms


class TextSize(NamedTuple):
    bytes: int
    characters: int
    is_a_document: bool = False


class RemainingBudget:
    """A budget, as it is being spent."""

    def __init__(self, limits: ContextLimits, budget: Budget, document_bytes: int = 0) -> None:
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
        pis_count = (self._characters + size.characters) / MOST_CHARACTERS_PER_PIS_TOKEN
        if limits.risks_a_refusal(self.budget.request + tokens, uncounted=tokens - pis_count):
            return "undercount"
        return None

    def spend(self, size: TextSize) -> None:
        self._bytes += size.bytes
        self._characters += size.characters
        if size.is_a_document:
            self._document_bytes += size.bytes
