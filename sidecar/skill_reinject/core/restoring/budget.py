"""How many tokens a restore may take without harming the session (SPEC.md, "Budget")."""

from typing import NamedTuple

from ...stored import Ceiling, Restore

# A server that refused a request has some room above the largest that it accepted.
AFTER_OVERFLOW_TOKENS = 500
# The lead-in and the names are sent even where there is no room for a skill.
LEAST_WORDING_TOKENS = 400


class Budget(NamedTuple):
    skills: int
    wording: int
    # Set if the request was past Pi's threshold before we added anything.
    window_is_small: bool = False


class Limits(NamedTuple):
    """What is known about the room in one model. A window of 0 is unknown."""

    window: int
    # The request size at which Pi compacts.
    threshold: int
    max_tokens: int
    accepted: int
    overflow: Ceiling | None
    loop: Ceiling | None

    def budget(self, request: int, spent: int, wording: int, just_compacted: bool) -> Budget:
        """`spent` is the part of the request that counts against this budget."""
        if self.window <= 0:
            return Budget(max(0, self.max_tokens - spent), wording)
        base, end = request - spent, self.window
        if self.overflow:
            end = min(end, max(self.accepted, self.overflow.accepted))
        limit = min(end, self.threshold)
        # A request that is past a threshold already cannot be pushed over it.
        if self.loop and base < self.loop.tokens:
            limit = min(limit, self.loop.tokens)
        wording = min(wording, max(LEAST_WORDING_TOKENS, (limit - base) // 4))
        window_is_small = just_compacted and base + wording >= self.threshold
        most = (limit - base - wording) // 2
        if window_is_small:
            most = (end - base - wording) // 4
        if self.overflow:
            most = max(most, AFTER_OVERFLOW_TOKENS)
        return Budget(max(0, min(most, self.max_tokens) - spent), wording, window_is_small)

    def has_outgrown(self, restore: Restore, request: int) -> bool:
        """It was made for more room than there is. Left in, it could fail every request."""
        if self.overflow and not restore.capped:
            return True
        return 0 < self.window < restore.window and request > self.threshold
