"""What a compaction will leave for a restore, so that a lack of room is told before any loss."""

from typing import NamedTuple

from ...settings import PiCompaction
from ..text import BYTES_PER_TOKEN
from . import fitting
from .limits import Budget, ContextLimits
from .request_size import PIS_BYTES_PER_TOKEN

USUAL_SUMMARY_TOKENS = 1_000
USUAL_SKILL_TOKENS = 2_000


class Forecast(NamedTuple):
    limits: ContextLimits
    # The system prompt and the tools.
    fixed_bytes: int
    summary_bytes: int = USUAL_SUMMARY_TOKENS * BYTES_PER_TOKEN

    @property
    def request(self) -> float:
        """The first request after the compaction, sized as `RequestSize` will size it."""
        kept_bytes = self.limits.compaction.keep_recent_tokens * BYTES_PER_TOKEN
        density = min(self.limits.bytes_per_token, PIS_BYTES_PER_TOKEN)
        return (self.fixed_bytes + self.summary_bytes + kept_bytes) / density

    @property
    def budget(self) -> Budget:
        return self.limits.budget(self.request, spent=0, wording=0)

    @property
    def lacks_room(self) -> bool:
        """Whether Pi's threshold would keep out a usual skill, whatever the other limits are."""
        return self.limits.window > 0 and self._room / 2 < USUAL_SKILL_TOKENS

    @property
    def better_values(self) -> PiCompaction | None:
        """The recommended values, if they leave more room than those in force."""
        if not self.limits.window:
            return None
        values = fitting.recommended(self.limits.window)
        with_them = self._replace(limits=self.limits._replace(compaction=values))
        return values if with_them._room > max(self._room, 0) else None

    @property
    def _room(self) -> float:
        return self.limits.threshold - self.request
