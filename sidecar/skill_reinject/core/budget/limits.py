"""How many tokens a restore may take without harming the session (SPEC.md, "Budget")."""

from typing import Literal, NamedTuple

from ...settings import PiCompaction
from ...stored import LearnedLimit, Restore
from ..text import BYTES_PER_TOKEN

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

LimitKind = Literal[
    "setting", "threshold", "small window", "refusal", "loop", "unseen", "undercount"
]


class Budget(NamedTuple):
    # For the texts, and for our own words.
    tokens: float
    wording: float
    # The limit that left the least.
    bound: LimitKind
    # The request that it was worked out for.
    request: float


class ContextLimits(NamedTuple):
    """What is known about the room in one model. A window or an answer of 0 is unknown."""

    model: str
    window: int
    longest_answer: int
    compaction: PiCompaction
    max_tokens: int
    bytes_per_token: float = BYTES_PER_TOKEN
    accepted: int = 0
    refusal: LearnedLimit | None = None
    loop: LearnedLimit | None = None
    # Pi's count of the context cannot see our text, so it compacts too late by that much.
    is_unseen: bool = False

    @property
    def threshold(self) -> int:
        """The request size at which Pi compacts."""
        return self.window - self.compaction.reserve_tokens

    def tokens_in(self, size_in_bytes: float) -> float:
        return size_in_bytes / self.bytes_per_token

    def as_shown(self, tokens: float) -> int:
        """The user reads sizes, and sets `maxTokens`, at four bytes a token."""
        return int(tokens * self.bytes_per_token / BYTES_PER_TOKEN)

    def budget(self, request: float, spent: float, wording: float, just_compacted: bool) -> Budget:
        """`spent` is the part of the request that counts against this budget."""
        shares: dict[LimitKind, float] = {
            "setting": self.tokens_in(self.max_tokens * BYTES_PER_TOKEN)
        }
        if self.window > 0:
            base = request - spent
            rooms = self._rooms(base)
            to_the_window = self.window - PIS_ANSWER_MARGIN - base
            most = max(LEAST_WORDING_TOKENS, min(rooms.values()) / 4)
            wording = max(0, min(wording, most, to_the_window / 4))
            shares |= {bound: (room - wording) / 2 for bound, room in rooms.items()}
            if just_compacted and shares["threshold"] <= 0:
                # Pi will compact again whatever we add, so its threshold is no limit.
                del shares["threshold"]
                shares["small window"] = to_the_window / 4 - wording
            if self.refusal:
                shares["refusal"] = max(shares["refusal"], AFTER_REFUSAL_TOKENS)
        bound = min(shares, key=lambda bound: shares[bound])
        return Budget(max(0, shares[bound] - spent), wording, bound, request)

    def has_outgrown(self, restore: Restore) -> bool:
        """It was made for more room than there is. Left in, it could fail every request."""
        if self.refusal and not restore.after_refusal:
            return True
        return 0 < self.window < restore.window and restore.request > self.threshold

    def _rooms(self, base: float) -> dict[LimitKind, float]:
        """What is left before each size that a request should not reach."""
        rooms: dict[LimitKind, float] = {"threshold": self.threshold - base}
        if self.refusal:
            accepted = max(self.accepted, self.refusal.accepted)
            rooms["refusal"] = min(accepted, self.refusal.tokens) - base
        # A request that is past a threshold already cannot be pushed over it.
        if self.loop and base < self.loop.tokens:
            rooms["loop"] = self.loop.tokens - base
        if self.is_unseen and self.compaction.enabled:
            rooms["unseen"] = self.compaction.reserve_tokens - PIS_ANSWER_MARGIN
        return rooms


class RemainingBudget:
    """A budget, as it is being spent."""

    def __init__(self, room: ContextLimits, budget: Budget) -> None:
        self.budget = budget
        self._room = room
        self._tokens = 0.0
        self._characters = 0

    def bound_on(self, size_in_bytes: int, characters: int) -> LimitKind | None:
        """What keeps a text of this size out; None if it fits."""
        room, tokens = self._room, self._tokens + self._room.tokens_in(size_in_bytes)
        if tokens > self.budget.tokens:
            return self.budget.bound
        # Some servers refuse a request that, with the answer that Pi asks for, passes the window.
        asks_for_the_rest = 0 < room.window < self.budget.request + tokens + room.longest_answer
        undercount = tokens - (self._characters + characters) / PIS_CHARACTERS_PER_TOKEN
        return "undercount" if asks_for_the_rest and undercount > PIS_ANSWER_MARGIN else None

    def spend(self, size_in_bytes: int, characters: int) -> None:
        self._tokens += self._room.tokens_in(size_in_bytes)
        self._characters += characters
