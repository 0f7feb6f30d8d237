"""How many tokens a restore may take without harming the session (SPEC.md, "Budget").

The limits of a model are in its provider's tokens. A budget, like a skill's size, is in ours, which
are four bytes each. `Limits` converts by the density that the session has measured.
"""

from math import inf
from typing import Literal, NamedTuple

from ..settings import PiCompaction
from ..stored import Ceiling, Restore
from .text import BYTES_PER_TOKEN

# A server that refused a request has some room above the largest that it accepted.
AFTER_OVERFLOW_TOKENS = 500
# The lead-in and the names are sent even where there is no room for a skill.
LEAST_WORDING_TOKENS = 400
# Pi caps an answer at the window less this margin and the request, as it estimates that.
PIS_ANSWER_MARGIN = 4_096
PIS_BYTES_PER_TOKEN = 3.5

Bound = Literal["setting", "threshold", "small window", "answer", "overflow", "loop"]


class Budget(NamedTuple):
    skills: int
    wording: int
    # The limit that left the least.
    bound: Bound = "setting"


class Limits(NamedTuple):
    """What is known about the room in one model. A window or an answer of 0 is unknown."""

    model: str
    window: int
    longest_answer: int
    compaction: PiCompaction
    max_tokens: int
    bytes_per_token: float = BYTES_PER_TOKEN
    accepted: int = 0
    overflow: Ceiling | None = None
    loop: Ceiling | None = None

    @property
    def threshold(self) -> int:
        """The request size at which Pi compacts."""
        return self.window - self.compaction.reserve_tokens

    def in_providers_tokens(self, tokens: int) -> int:
        return int(tokens * BYTES_PER_TOKEN / self.bytes_per_token)

    def budget(self, request: int, spent: int, wording: int, just_compacted: bool) -> Budget:
        """`spent` is the part of the request that counts against this budget."""
        if self.window <= 0:
            return Budget(max(0, self.max_tokens - spent), wording)
        base = request - spent
        rooms = self._rooms(base)
        beside_answer = self._beside_the_answer(base)
        for_wording = max(LEAST_WORDING_TOKENS, min(rooms.values()) / 4)
        wording = int(max(0, min(wording, for_wording, beside_answer)))
        shares: dict[Bound, float] = {bound: (room - wording) / 2 for bound, room in rooms.items()}
        if just_compacted and shares["threshold"] <= 0:
            # Pi will compact again whatever we add, so its threshold is no limit.
            del shares["threshold"]
            shares["small window"] = (self._in_our_tokens(self.window) - base - wording) / 4
        if self.overflow:
            shares["overflow"] = max(shares["overflow"], AFTER_OVERFLOW_TOKENS)
        shares |= {"answer": beside_answer - wording, "setting": self.max_tokens}
        bound = min(shares, key=lambda bound: shares[bound])
        return Budget(max(0, int(shares[bound]) - spent), wording, bound)

    def has_outgrown(self, restore: Restore, request: int) -> bool:
        """It was made for more room than there is. Left in, it could fail every request."""
        if self.overflow and not restore.capped:
            return True
        return 0 < self.window < restore.window and request > self._in_our_tokens(self.threshold)

    def _rooms(self, base: int) -> dict[Bound, float]:
        """What is left before each size that a request should not reach."""
        ends: dict[Bound, int] = {"threshold": self.threshold}
        if self.overflow:
            ends["overflow"] = min(max(self.accepted, self.overflow.accepted), self.overflow.tokens)
        # A request that is past a threshold already cannot be pushed over it.
        if self.loop and base < self._in_our_tokens(self.loop.tokens):
            ends["loop"] = self.loop.tokens
        return {bound: self._in_our_tokens(end) - base for bound, end in ends.items()}

    def _beside_the_answer(self, base: int) -> float:
        """What the longest answer does not need, or else a quarter of what Pi would leave it."""
        if not self.longest_answer:
            return inf
        ours_in_one = min(self.bytes_per_token, PIS_BYTES_PER_TOKEN) / BYTES_PER_TOKEN
        left = (self.window - PIS_ANSWER_MARGIN) * ours_in_one - base
        return max(left / 4, left - self.longest_answer * ours_in_one)

    def _in_our_tokens(self, tokens: int) -> float:
        return tokens * self.bytes_per_token / BYTES_PER_TOKEN
