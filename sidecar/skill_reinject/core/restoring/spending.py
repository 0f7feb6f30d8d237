"""Give out the budget, to one item after another (SPEC.md, "Budget")."""

from collections.abc import Iterable
from typing import Literal

from ...stored import DOCUMENT_KINDS
from ..budget.limits import ContextLimits, RemainingBudget, TextSize
from ..budget.sharing import Shares
from ..file_text import FileText
from ..text import byte_length
from ..tracking.item import Item
from . import prompt_text, rules
from .decision import Decision

# Set aside from the room for the lead-in, and for each item's sentence beside its name and path.
LEAD_IN_BYTES = 640
LINE_BYTES = 160

# What the user has just done for an item. Each of the two gets a budget of its own.
Wish = Literal["now", "pin"] | None


def wording_bytes(items: Iterable[Item]) -> int:
    """Returns the most that our own sentences take in a restore for these items."""
    lines = (LINE_BYTES + byte_length(f"{item.name} {item.location}") for item in items)
    return LEAD_IN_BYTES + sum(lines)


def size_of(decision: Decision) -> TextSize:
    """Returns the size of the item's block, or of its file if the model is to read that."""
    text = decision.text or decision.item.file
    assert isinstance(text, FileText), "only a text can be held against the budget"
    tags = "".join(prompt_text.tags(decision))
    return TextSize(
        bytes=byte_length(tags) + text.size,
        characters=len(tags) + len(text.body),
        is_a_document=decision.item.role == "document" and not decision.is_asked,
    )


def by_claim(decisions: Iterable[Decision], items: Iterable[Item]) -> list[Decision]:
    """Sorts the decisions into the order in which they get the budget.

    `items` are all that are tracked. Equal claims keep their order, which is the latest used first.
    """
    skills = [item for item in items if item.kind == "skill" and rules.is_in_use(item)]
    latest_run = max(map(_run_of_last_use, skills), default=0)
    return sorted(decisions, key=lambda decision: _claim(decision.item, latest_run))


def _run_of_last_use(skill: Item) -> int:
    return max(skill.state.loaded_at, skill.state.asked_at).run


def _claim(item: Item, latest_run: int) -> int:
    """Returns the item's rank in the budget. The lowest number is served first."""
    if item.pinned:
        return 0
    if item.is_dropped("finished"):
        return 20
    if item.kind == "skill" and _run_of_last_use(item) == latest_run:
        return 1 if item.by_user else 2
    if item.kind == "skill":
        return 3 if item.by_user else 4
    if item.is_users:
        return 5
    if item.role != "document":
        return 6
    return 7 + DOCUMENT_KINDS.index(item.state.document)


class Spending:
    """The budgets of one restore, as they are spent.

    Most items share one budget with the earlier restores. A fresh pin and `now` each have their
    own, which earlier restores shrink only by filling the request.
    """

    def __init__(
        self,
        limits: ContextLimits,
        shares: Shares,
        *,
        wording: float,
        spent: float,
        obeyed: float,
        documents: int,
    ) -> None:
        """Works out the budgets.

        `spent` is the tokens of the texts in earlier restores, and `obeyed` those of the files that
        the model has read on their orders. `documents` is the bytes of their documents.
        """
        self._limits = limits
        shared = limits.budget(shares, wording, spent + obeyed)
        filled = shares._replace(kept=shares.kept + spent)
        self._budgets: dict[Wish, RemainingBudget] = {
            None: RemainingBudget(limits, shared, documents),
            "pin": RemainingBudget(limits, limits.budget(filled, wording)),
            "now": RemainingBudget(limits, limits.budget(filled, wording, is_for_now=True)),
        }
        self._filled = filled
        # The digests of the texts that are to be sent.
        self._chosen: set[str] = set()

    @property
    def free_bytes(self) -> float:
        return self._budgets[None].free_tokens * self._limits.bytes_per_token

    def spend(self, size: TextSize) -> None:
        for budget in self._budgets.values():
            budget.spend(size)

    def decide(self, decision: Decision, wish: Wish) -> None:
        """Decides an item that is due, and spends its size if it is sent or is to be read."""
        size, remaining = size_of(decision), self._budgets[wish]
        decision.size = size.bytes
        decision.limit = remaining.limit_on(size)
        decision.free = self._limits.as_shown(remaining.free_tokens)
        decision.has_a_twin = decision.text is not None and decision.text.digest in self._chosen
        if not rules.takes_room(rules.decide(decision)):
            return
        if decision.text and decision.action == "send":
            self._chosen.add(decision.text.digest)
        self.spend(size)

    def would_now_send(self, decision: Decision) -> bool:
        """Whether `now` will find room for the item, once the request holds all that is chosen."""
        now = self._budgets["now"]
        added = now.spent_tokens + now.budget.wording
        later = self._filled._replace(kept=self._filled.kept + added)
        wording = self._limits.tokens_in(wording_bytes([decision.item]))
        budget = self._limits.budget(later, wording, is_for_now=True)
        size = size_of(decision)._replace(is_a_document=False)
        return RemainingBudget(self._limits, budget).limit_on(size) is None
