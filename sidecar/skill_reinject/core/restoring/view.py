"""Everything known at one event. Each decision is a function of this."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from ...protocol import Call, ContextEvent, Start
from ...settings import Configuration, PiCompaction
from ...stored import LearnedLimit, Override, Part, Restore, Stored
from ..budget import fitting
from ..budget.forecast import Forecast
from ..budget.learned_limits import LearnedLimits, with_limit
from ..budget.limits import Budget, ContextLimits
from ..budget.request_size import RequestSize
from ..budget.usage import UsageStats
from ..file_text import FileText
from ..text import count_lines
from ..tracking.item import Item
from ..tracking.items import Items
from ..tracking.registry import Registry
from ..tracking.state import RestoreState, SessionState
from ..tracking.texts import Texts
from . import rules, spelling, spending
from .context import Context
from .decision import Decision, Naming
from .request import Request, wanted_parts
from .sources import Disclosure


class CallInputs(NamedTuple):
    """What stays the same throughout one call."""

    call: Call
    context: Context
    registry: Registry
    usage: UsageStats
    texts: Texts
    # The digests of the restored texts that another extension took out of the payload.
    undelivered: Collection[str]
    # The current run's prompt, as the last request to this audience had it.
    prompt_as_sent: str


class SessionView:
    def __init__(
        self,
        inputs: CallInputs,
        state: SessionState,
        configuration: Configuration,
        learned: LearnedLimits,
    ) -> None:
        self.inputs = inputs
        self.state = state
        self.configuration = configuration
        self._learned = learned

        # Short ways to what is used all the time.
        self.call, self.context, self.texts = inputs.call, inputs.context, inputs.texts
        self.registry = inputs.registry
        self.host, self.services = inputs.registry.host, inputs.registry.services
        self.settings = configuration.settings

        self.disclosure = Disclosure(self.call, self.host, self.settings, self.texts)
        self.source_of = self.disclosure.source_of
        self.item_by_key = Items(state, self.registry, self.settings)
        self.known_items = self.item_by_key.current()

    @cached_property
    def items(self) -> list[Item]:
        """The most recently used first, then references, then what only a restore still holds."""
        tracked = [item for item in self.known_items if item.tracked]
        held = [self.item_by_key[key] for key in self.request.restored]
        return tracked + [item for item in held if not item.tracked]

    def after(self, entries: Iterable[Stored]) -> "SessionView":
        """The view as it will be once Pi has stored these. They come back with the next call."""
        state, configuration, learned = self.state, self.configuration, self._learned
        for entry in entries:
            state = state.with_entry(entry)
            if isinstance(entry, LearnedLimit):
                learned = with_limit(learned, entry)
            if isinstance(entry, Override):
                configuration = configuration.with_override(entry.key, getattr(entry, entry.key))
        if state is self.state:
            return self
        return SessionView(self.inputs, state, configuration, learned)

    @property
    def is_just_compacted(self) -> bool:
        """Whether the model has yet to answer since the last compaction."""
        return self.state.compaction.at.compactions > 0 and self.state.runs.answers == 0

    # The request and its limits.

    @cached_property
    def request(self) -> Request:
        event = self.call.event
        start = event.start if isinstance(event, ContextEvent) else Start()
        request = Request(start, self.host, self.context, self.texts, self.settings)
        for sent in self.state.restores.values():
            request.add(sent, self._allowed_parts(sent))
        return request

    def _allowed_parts(self, sent: RestoreState) -> list[Part]:
        restore, items = sent.restore, self.item_by_key
        if self._is_void(restore):
            return []
        wanted = wanted_parts(sent, items)
        return [part for part in wanted if self.disclosure.may_keep(part, restore, items[part.key])]

    def _is_void(self, restore: Restore) -> bool:
        if self.unmeasured_limits.has_outgrown(restore):
            return True
        # `on` makes a new one. This one would come back at a place where Pi does not count it.
        if not self.settings.enabled and not restore.outlasts_off:
            return True
        return not self.disclosure.may_send_again(restore)

    @cached_property
    def size(self) -> RequestSize:
        return self.request.measure(self.inputs.usage)

    @cached_property
    def compaction(self) -> PiCompaction:
        """The values by which Pi compacts, once the shim has applied the fitted ones."""
        call = self.call
        if call.compaction is None:
            # The shim cannot reach Pi's settings, and so it cannot change them either.
            return self.configuration.compaction(call.selected_model)
        if not self.settings.enabled or call.is_routed:
            return call.compaction
        return fitting.fitted(call.compaction, call.window)

    @cached_property
    def unmeasured_limits(self) -> ContextLimits:
        """All but the density of the text, which takes a look at the whole request."""
        call, usage = self.call, self.inputs.usage
        return ContextLimits(
            model=call.model,
            window=call.window,
            longest_answer=call.longest_answer,
            compaction=self.compaction,
            max_tokens=self.settings.max_tokens,
            accepted=usage.largest.get(call.model, 0),
            refusal=self._learned.get((call.model, "overflow")),
            loop=self._learned.get((call.model, "loop")),
            servers_words=usage.refusals.get(call.model, ""),
            is_unseen=usage.hides_our_text,
            reports_usage=usage.reports_usage,
        )

    @cached_property
    def limits(self) -> ContextLimits:
        return self.unmeasured_limits._replace(bytes_per_token=self.size.bytes_per_token)

    @cached_property
    def forecast(self) -> Forecast:
        return Forecast(self.unmeasured_limits, self.request.fixed_bytes)

    @cached_property
    def dropping_past(self) -> int | None:
        """The largest input that the server has reported, if it drops old messages."""
        threshold = self.unmeasured_limits.threshold
        return self.inputs.usage.drops.largest_if_dropping(self.call.model, threshold)

    @property
    def would_go_uncounted(self) -> bool:
        """Whether a new restore would stand before the answer by whose usage Pi sizes a request."""
        usage = self.inputs.usage
        if not self.settings.guard or not usage.answers or not usage.reports_usage:
            return False
        return self.call.phase == "running" and not self.state.runs.has_unanswered_prompt

    def budget(self, due: list[Decision], is_own: bool) -> Budget:
        """A budget of its own does not count the texts of earlier restores."""
        limits = self.limits
        spent = 0 if is_own else limits.tokens_in(self.request.restored_bytes())
        wording = limits.tokens_in(spending.wording_bytes(due))
        return limits.budget(self.size.tokens, spent, wording)

    # The decisions.

    @cached_property
    def decisions(self) -> dict[str, Decision]:
        """By key, for each of `items`, in their order."""
        return self.decide(asked=())

    def decide(self, asked: Collection[str]) -> dict[str, Decision]:
        """`asked` has the keys of what `now` is to send, even if it is there already."""
        decisions = [self._undecided(item, item.key in asked) for item in self.items]
        due = [decision for decision in decisions if decision.is_due]
        to_size = [decision for decision in decisions if rules.takes_room(rules.decide(decision))]
        if to_size:
            own, shared = self.budget(due, is_own=True), self.budget(due, is_own=False)
            documents = self.request.restored_bytes("document")
            uncounted = self.request.unanchored_bytes if self.would_go_uncounted else None
            budgets = spending.Spending(self.limits, own, shared, documents, uncounted)
            for decision in sorted(to_size, key=lambda decision: spending.claim(decision.item)):
                budgets.decide(decision, decision.is_asked or self._is_newly_wished(decision.item))
        return {decision.item.key: decision for decision in decisions}

    def _undecided(self, item: Item, is_asked: bool) -> Decision:
        source = self.source_of(item)
        text, naming = source.text(item), source.naming(item)
        if is_asked and item.is_asked_for and not naming.path:
            naming = Naming(item.name, spelling.as_the_user_gave_it(item))
        is_in_a_message = self.is_in_a_message(item)
        block, _ = self.request.restored.get(item.key, (None, None))
        mention, _ = self.request.mentioned.get(item.key, (None, None))
        # One text comes back once, however many files hold it.
        is_restored = block is not None or (text is not None and self.request.has_restored(text))
        is_taken_out = block is not None and block.digest in self.inputs.undelivered
        return Decision(
            item,
            text,
            naming,
            is_unchecked=source.is_unchecked(item),
            is_provider_new=text is None and source.went_to_another_provider(item),
            is_asked=is_asked,
            is_present=is_in_a_message or is_restored,
            is_undelivered=is_taken_out and not is_in_a_message,
            is_ordered=mention is not None and rules.is_an_order(mention),
            may_be_dropped=self.dropping_past is not None,
        )

    def _is_newly_wished(self, item: Item) -> bool:
        """Whether the user has run `pin` or `now` for it, and no restore has dealt with that."""
        _, sent = self.request.mentioned.get(item.key, (None, None))
        wished_at = max(item.state.pinned_at, item.state.asked_at)
        return wished_at > (sent.at if sent else self.state.compaction.at)

    def is_in_a_message(self, item: Item) -> bool:
        """Whether Pi's own messages hold it: by its text, or in the message that loaded it."""
        texts = [item.file, self.source_of(item).text(item)]
        if self._does_the_copy_count(item):
            if self._is_the_copy_intact(item):
                return True
            # The last copy may be a restore's, for which a pruner has given the original back.
            texts += map(self.texts.get, [item.state.copy.file_digest, *item.state.digests])
        for text in texts:
            if isinstance(text, FileText) and self.request.has_without_us(text):
                return True
        return False

    def _does_the_copy_count(self, item: Item) -> bool:
        copy = item.state.copy
        if copy.at > self.state.compaction.at:
            return True  # An edit to a file that the model has is no loss.
        # A compaction is the time to send the whole for a part, and a file's new text.
        if copy.form == "part":
            return False
        return item.kind == "skill" or not item.changed

    def _is_the_copy_intact(self, item: Item) -> bool:
        """A filter may reword a message for each request, but only a pruner takes lines away."""
        copy = item.state.copy
        index = self.context.index_of(copy.message)
        if index is None:
            return False
        if copy.form != "written":
            return self.context.messages[index].lines >= copy.lines
        call = self.context.call_of(index)
        return call is not None and count_lines(call.written) >= copy.lines
