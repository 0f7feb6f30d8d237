"""The facts at one event, with the decisions that follow from them."""

from collections.abc import Iterable
from functools import cached_property

from ...stored import LearnedLimit, Override, Stored
from ..budget.learned_limits import with_limit
from . import deciding
from .decision import Decision
from .facts import SessionFacts


class SessionView(SessionFacts):
    @cached_property
    def plan(self) -> deciding.Plan:
        return deciding.plan(self)

    @property
    def decisions(self) -> dict[str, Decision]:
        """By key, for each of `items`, in their order."""
        return self.plan.decisions

    def after(self, entries: Iterable[Stored]) -> "SessionView":
        """Returns the view as it will be once Pi has stored these entries."""
        state, configuration, learned = self.state, self.configuration, self.learned
        for entry in entries:
            state = state.with_entry(entry)
            if isinstance(entry, LearnedLimit):
                learned = with_limit(learned, entry)
            if isinstance(entry, Override):
                configuration = configuration.with_override(entry.key, getattr(entry, entry.key))
        if state is self.state:
            return self
        return SessionView(self.inputs, state, configuration, learned)
