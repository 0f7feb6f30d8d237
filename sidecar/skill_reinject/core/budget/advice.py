"""Find the compaction settings under which some texts would have room."""

from ...settings import PiCompaction
from .limits import LEAST_RESERVE, Budget, ContextLimits

STEP_TOKENS = 1_024


def compaction_for(
    needed: float, room: ContextLimits, budget: Budget, fixed: float
) -> PiCompaction | None:
    """The least change that serves, if any does. `fixed` is what no compaction shortens."""
    now = room.compaction
    kept = max(1.0, budget.request - fixed)
    # Pi keeps by visible text, so the request shrinks in proportion.
    visible = max(1, min(now.keep_recent_tokens, room.as_shown(kept)))
    keeps = [now.keep_recent_tokens, *range(visible // STEP_TOKENS * STEP_TOKENS, 0, -STEP_TOKENS)]
    for reserve in (now.reserve_tokens, min(now.reserve_tokens, LEAST_RESERVE)):
        for keep in keeps:
            changed = now.model_copy(update={"reserve_tokens": reserve, "keep_recent_tokens": keep})
            request = fixed + kept * min(1, keep / visible)
            unbounded = room._replace(compaction=changed, max_tokens=room.window)
            if unbounded.budget(request, 0, budget.wording, just_compacted=True).tokens >= needed:
                return changed
    return None
