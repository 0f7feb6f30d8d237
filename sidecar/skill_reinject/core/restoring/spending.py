"""Give out the budget, to one item after another (SPEC.md, "Budget")."""

from collections.abc import Iterable

from ...stored import DOCUMENT_KINDS
from ..budget.limits import Budget, ContextLimits, RemainingBudget, TextSize
from ..file_text import FileText
from ..text import byte_length
from ..tracking.item import Item
from . import prompt_text, rules
from .decision import Decision

# Set aside from the room for the lead-in, and for each item's sentence beside its name and path.
LEAD_IN_BYTES = 560
LINE_BYTES = 160


def wording_bytes(decisions: Iterable[Decision]) -> int:
    """The most that our own sentences take in a restore for these items."""
    lines = (LINE_BYTES + byte_length(f"{d.item.name} {d.item.location}") for d in decisions)
    return LEAD_IN_BYTES + sum(lines)


def claim(item: Item) -> int:
    """The order in which the budget is given out. Within each, the most recently used is first."""
    if item.pinned:
        return 0
    if item.kind == "skill":
        return 1 if item.by_user else 2
    if item.role != "document":
        return 3
    return 4 + DOCUMENT_KINDS.index(item.state.document)


class Spending:
    """What the user asks for has a budget of its own. The rest share one with earlier restores."""

    def __init__(
        self,
        limits: ContextLimits,
        own: Budget,
        shared: Budget,
        document_bytes: int,
        uncounted_bytes: int | None,
    ) -> None:
        """`uncounted_bytes` is our text that Pi will not count, or None if it counts new text."""
        self._uncounted_bytes = uncounted_bytes
        self._limits = limits
        self._own = RemainingBudget(limits, own, document_bytes=0)
        self._shared = RemainingBudget(limits, shared, document_bytes)
        # The digests of the texts that are to be sent.
        self._chosen: set[str] = set()

    def decide(self, decision: Decision, has_its_own_budget: bool) -> None:
        """Decides an item that is due, and spends its size if it is sent or is to be read."""
        text = decision.text or decision.item.file
        assert isinstance(text, FileText), "only a text can be held against the budget"
        tags = "".join(prompt_text.tags(decision))
        size = TextSize(
            bytes=byte_length(tags) + text.size,
            characters=len(tags) + len(text.body),
            is_a_document=decision.item.role == "document" and not decision.is_asked,
        )
        remaining = self._own if has_its_own_budget else self._shared
        decision.size = size.bytes
        decision.limit = remaining.limit_on(size)
        decision.budget = self._limits.as_shown(remaining.budget.total)
        decision.free = self._limits.as_shown(remaining.free_tokens)
        decision.has_a_twin = decision.text is not None and text.digest in self._chosen
        if decision.limit and not has_its_own_budget:
            # The request will hold what has been chosen so far by the time that `now` is run.
            decision.fits_alone = self._fits_alone(size)

        if not rules.takes_room(rules.decide(decision)):
            return
        if decision.action == "send" and not self._take_from_the_margin(size):
            decision.must_wait = True
            rules.decide(decision)
        if decision.action == "send":
            self._chosen.add(text.digest)
        # What waits is still to have its room when the next prompt comes.
        self._own.spend(size)
        self._shared.spend(size)

    def _take_from_the_margin(self, size: TextSize) -> bool:
        """Returns whether the text can go now."""
        if self._uncounted_bytes is None:
            return True
        budget = self._own.budget
        tokens = budget.wording + self._limits.tokens_in(self._uncounted_bytes + size.bytes)
        if self._limits.risks_a_refusal(budget.request + tokens, uncounted=tokens):
            return False
        self._uncounted_bytes += size.bytes
        return True

    def _fits_alone(self, size: TextSize) -> bool:
        budget = self._own.budget
        request = budget.request + self._own.spent_tokens
        later = self._limits.budget(request, 0, budget.wording)
        alone = RemainingBudget(self._limits, later, document_bytes=0)
        return alone.limit_on(size._replace(is_a_document=False)) is None
