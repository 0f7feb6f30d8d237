"""What the next compaction will leave for the skills and pins in use.

The outlook chooses the values by which Pi is to compact, and says which texts will not fit even so.
It takes only sizes, so the command line's `doctor` can use it without a session.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...settings import PiCompaction
from . import sharing
from .limits import Budget, ContextLimits, RemainingBudget, TextSize
from .request_size import PIS_CHARACTERS_PER_TOKEN
from .sharing import Contents, Shares


class Demand(NamedTuple):
    """What a restore would have to hold."""

    # The skills and pins by name, in the order of their claims.
    texts: Sequence[tuple[str, TextSize]] = ()
    # The tokens of our own sentences, and of the user's request in progress.
    wording: float = 0
    users_request: float = 0


class Outlook(NamedTuple):
    limits: ContextLimits
    contents: Contents
    demand: Demand
    values: PiCompaction

    @property
    def shares(self) -> Shares:
        # Straight after a compaction, Pi has no usage to go by.
        overcount = max(1, self.limits.bytes_per_token / PIS_CHARACTERS_PER_TOKEN)
        window, contents = self.limits.window, self.contents
        shares = sharing.after_a_compaction(window, self.values, contents, overcount)
        if self.limits.loop:
            # Another extension compacts so early that there may never be as much as Pi would keep.
            return shares._replace(kept=min(shares.kept, contents.messages))
        return shares

    @property
    def budget(self) -> Budget:
        return self.limits.budget(self.shares, self.demand.wording)

    @property
    def fitting_tokens(self) -> float:
        """The size of the texts that will fit."""
        return self._spend()[0]

    @property
    def left_out(self) -> list[tuple[str, TextSize]]:
        """The texts that will not fit."""
        return self._spend()[1]

    def fits_alone(self, size: TextSize) -> bool:
        return self._remaining().limit_on(size) is None

    def with_values(self, values: PiCompaction) -> "Outlook":
        limits = self.limits._replace(reserve_tokens=values.reserve_tokens)
        return self._replace(limits=limits, values=values)

    def with_the_least_kept(self) -> "Outlook":
        """Returns the outlook with the largest budget that lowering keepRecentTokens can give."""
        return self.with_values(sharing.keeping_at_most(self.values, 0, self.limits.window))

    def fitted(self) -> "Outlook":
        """Returns the outlook once Pi's default values have been replaced by ours.

        No message is given up for a text that would not fit even then.
        """
        usual = self.with_values(sharing.usual_values(self.values, self.limits.window))
        texts = usual.with_the_least_kept().fitting_tokens
        if not texts:
            return usual
        texts += self.demand.users_request
        values = sharing.making_room(usual.values, usual.shares, texts, self.demand.wording)
        return usual.with_values(values)

    def _remaining(self) -> RemainingBudget:
        return RemainingBudget(self.limits._replace(is_sized_by_characters=True), self.budget)

    def _spend(self) -> tuple[float, list[tuple[str, TextSize]]]:
        remaining, left_out = self._remaining(), []
        for name, size in self.demand.texts:
            if remaining.limit_on(size):
                left_out.append((name, size))
            else:
                remaining.spend(size)
        return remaining.spent_tokens, left_out
