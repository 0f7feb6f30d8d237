"""Everything known at one event. Each decision is a function of this."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from ...fingerprint import Fingerprint
from ...protocol import Call
from ...settings import Configuration
from ...stored import LearnedLimit, Reason, Stored
from ..budget.learned_limits import LearnedLimits, with_limit
from ..budget.limits import Budget, ContextLimits, RemainingBudget
from ..budget.request_size import RequestSize
from ..budget.usage import UsageStats
from ..skill_format import SkillFile
from ..text import byte_length
from ..tracking import coverage
from ..tracking.item import Item
from ..tracking.items import Items
from ..tracking.registry import Registry
from ..tracking.state import SessionState
from ..tracking.texts import Texts
from . import prompt_text, rules
from .context import Context
from .request import Request
from .rules import Case, Decision
from .sendable import text_to_send

# Set aside from the room for the lead-in, and for each item's line beside its paths.
LEAD_IN_BYTES = 560
LINE_BYTES = 160


class CallInputs(NamedTuple):
    """What stays the same throughout one call."""

    call: Call
    context: Context
    registry: Registry
    configuration: Configuration
    history: UsageStats
    texts: Texts
    # The digests of the restored texts that another extension took out of the payload.
    undelivered: Collection[str]
    # The current run's prompt, as the last request had it.
    prompt_as_sent: str


class SessionView:
    def __init__(self, inputs: CallInputs, state: SessionState, ceilings: LearnedLimits) -> None:
        self.inputs, self.state, self._ceilings = inputs, state, ceilings
        self.call, self.context, self.texts = inputs.call, inputs.context, inputs.texts
        self.registry, self.configuration = inputs.registry, inputs.configuration
        self.host, self.services = inputs.registry.host, inputs.registry.services
        self.settings = inputs.configuration.settings
        self.everything = {i.key: i for i in Items(state, self.registry, self.settings).all()}
        # The most recently used first, and references last.
        self.items = [item for item in self.everything.values() if item.tracked]
        self._to_send: dict[str, SkillFile | None] = {}

    def after(self, entries: Iterable[Stored]) -> "SessionView":
        """As it will be once Pi has stored these. They come back with the next call."""
        state, ceilings = self.state, self._ceilings
        for entry in entries:
            state = state.with_stored(entry)
            ceilings = with_limit(ceilings, entry) if isinstance(entry, LearnedLimit) else ceilings
        return self if state is self.state else SessionView(self.inputs, state, ceilings)

    @cached_property
    def limits(self) -> ContextLimits:
        """The room, but for the density, which takes a look at the whole request."""
        call, history = self.call, self.inputs.history
        return ContextLimits(
            model=call.model,
            window=call.window,
            longest_answer=call.longest_answer,
            compaction=call.compaction or self.configuration.compaction(call.selected_model),
            max_tokens=self.settings.max_tokens,
            accepted=history.largest.get(call.model, 0),
            refusal=self._ceilings.get((call.model, "overflow")),
            loop=self._ceilings.get((call.model, "loop")),
            is_unseen=history.hides_our_text,
        )

    @cached_property
    def count(self) -> RequestSize:
        return self.request.count(self.inputs.history)

    @cached_property
    def room(self) -> ContextLimits:
        return self.limits._replace(bytes_per_token=self.count.bytes_per_token)

    @cached_property
    def request(self) -> Request:
        self.context.look_for(text for item in self.items for text in self._copies_of(item))
        request = Request(self.call, self.host, self.context, self.texts, self.settings)
        for sent in self.state.sent.values():
            request.add(sent, self.everything, self.limits.has_outgrown)
        return request

    @property
    def is_just_compacted(self) -> bool:
        """Whether the model has yet to answer since the last compaction."""
        return self.state.compaction.at.compactions > 0 and not self.state.runs.answers

    @cached_property
    def decisions(self) -> dict[str, Decision]:
        """By key, for each tracked item, in their order."""
        return self.decide(asked=())

    def those(self, *reasons: Reason) -> list[Item]:
        return [d.item for d in self.decisions.values() if d.reason in reasons]

    def decide(self, asked: Collection[str]) -> dict[str, Decision]:
        """`asked` has the keys of what `now` is to send, even if it is there already."""
        cases = [self._case(item, item.key in asked) for item in self.items]
        spending = _Spending(self, [case.item for case in cases if case.is_due])
        decided = {}
        for case in sorted(cases, key=lambda case: rules.claim(case.item)):
            decided[case.item.key] = spending.decide(case)
        return {item.key: decided[item.key] for item in self.items}

    def budget(self, lines: list[Item], is_own: bool) -> Budget:
        """What the user asks for has a budget of its own. The rest share one with earlier texts."""
        paths = [path for item in lines for path in (item.name, item.location, *item.listed_files)]
        wording = LEAD_IN_BYTES + LINE_BYTES * len(lines) + byte_length(" ".join(paths))
        room, request = self.room, self.request
        spent = 0 if is_own else room.tokens_in(request.restored_bytes)
        return room.budget(
            self.count.tokens, spent, room.tokens_in(wording), self.is_just_compacted
        )

    def text_to_send(self, item: Item) -> SkillFile | None:
        if item.key not in self._to_send:
            self._to_send[item.key] = text_to_send(item, self.texts, self.call.can_filter)
        return self._to_send[item.key]

    def is_in_a_message(self, item: Item) -> bool:
        """Whether Pi's own messages hold it. That is judged by the text, and never by a tag."""
        if any(map(self.request.has_without_us, self._copies_of(item))):
            return True
        if not (self.call.can_filter and self._counts_as_loaded(item)):
            return False
        # A filter may reword a message anew for each request.
        loaded = "\n".join(self.context.texts_of(item.shown.version.messages))
        text = self._as_had(item) or item.file
        if not (loaded and isinstance(text, SkillFile)):
            return False
        return not coverage.is_a_stub(text.body, loaded)

    def _case(self, item: Item, is_asked: bool) -> Case:
        request, text = self.request, self.text_to_send(item)
        is_in_a_message = self.is_in_a_message(item)
        block, _ = request.restored.get(item.key) or (None, None)
        # One text comes back once, however many files hold it.
        is_restored = bool(block or (text and request.has_restored(text.fingerprint)))
        is_taken_out = bool(block and block.digest in self.inputs.undelivered)
        return Case(
            item,
            text,
            is_asked=is_asked,
            is_present=is_in_a_message or is_restored,
            is_undelivered=is_taken_out and not is_in_a_message,
        )

    def _counts_as_loaded(self, item: Item) -> bool:
        """After a compaction, a part no longer stands for the whole, nor an old text for a file."""
        version = item.shown.version
        if version.at > self.state.compaction.at:
            return True
        return version.form != "part" and (item.kind == "skill" or not item.changed)

    def _copies_of(self, item: Item) -> list[Fingerprint]:
        """A request that holds any of these holds the item."""
        texts, copies = [item.file, self.text_to_send(item)], []
        if self._counts_as_loaded(item):
            texts.append(self._as_had(item))
            copies = [item.shown.version.file, item.shown.version.shown]
        copies += [text.fingerprint for text in texts if isinstance(text, SkillFile)]
        return list(dict.fromkeys(filter(None, copies)))

    def _as_had(self, item: Item) -> SkillFile | None:
        """The version that was loaded last, as it reached the model."""
        had, file = item.shown.had, item.shown.version.file
        return self.texts.get(had.text) if had and file and had.file == file.digest else None


class _Spending:
    """Gives out the budget, to one item after another."""

    def __init__(self, view: SessionView, due: list[Item]) -> None:
        self._view, self._due = view, due
        self._chosen: set[str] = set()

    @cached_property
    def _purses(self) -> dict[bool, RemainingBudget]:
        view = self._view
        return {
            own: RemainingBudget(view.room, view.budget(self._due, own)) for own in (True, False)
        }

    def decide(self, case: Case) -> Decision:
        if not (case.is_due and case.text):
            return rules.decide(case)
        tags = "".join(prompt_text.tags(case.item))
        size = byte_length(tags) + case.text.size, len(tags) + len(case.text.body)
        purse = self._purses[case.is_asked or self._is_a_fresh_pin(case.item)]
        has_a_twin = case.text.fingerprint.digest in self._chosen
        decision = rules.decide(case._replace(has_a_twin=has_a_twin, bound=purse.bound_on(*size)))
        if decision.action == "send":
            self._chosen.add(case.text.fingerprint.digest)
            for each in self._purses.values():
                each.spend(*size)
        return decision._replace(size=size[0], budget=purse.budget)

    def _is_a_fresh_pin(self, item: Item) -> bool:
        _, sent = self._view.request.mentioned.get(item.key) or (None, None)
        return item.wishes.pin > (sent.at if sent else self._view.state.compaction.at)
