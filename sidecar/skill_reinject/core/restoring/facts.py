"""The facts at one event: the items, the request as the model will get it, and the room."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from ...protocol import Call, Compaction, ContextEvent, Start
from ...settings import Configuration, PiCompaction
from ...stored import MessageId, Restore
from ..budget import sharing, true_window
from ..budget.dropping import DropWatch
from ..budget.learned_limits import LearnedLimits
from ..budget.limits import ContextLimits
from ..budget.true_window import ShownWindow
from ..budget.usage import UsageStats
from ..file_text import FileText
from ..text import byte_length, tokens
from ..tracking.circles import CircleWatch
from ..tracking.item import Item
from ..tracking.items import Items
from ..tracking.registry import Registry
from ..tracking.state import SessionState
from ..tracking.texts import Texts
from . import presence, users_request
from .context import Context
from .request import Request, wanted_parts
from .room import Room
from .sources import Disclosure


class CallInputs(NamedTuple):
    """What stays the same throughout one call."""

    call: Call
    context: Context
    registry: Registry
    usage: UsageStats
    drops: DropWatch
    texts: Texts
    # The digests of the restored texts that another extension took out of the payload.
    undelivered: Collection[str]
    # The user's messages of this run, as the last request to this audience had them.
    typed_as_sent: Mapping[MessageId, str]
    circles: CircleWatch


class SessionFacts:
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
        self.learned = learned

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

    @property
    def is_just_compacted(self) -> bool:
        """Whether the model has yet to answer since the last compaction."""
        return self.state.compaction.at.compactions > 0 and self.state.runs.answers == 0

    # The request.

    @cached_property
    def request(self) -> Request:
        event = self.call.event
        start = event.start if isinstance(event, ContextEvent) else Start()
        request = Request(start, self.host, self.context, self.texts, self.settings)
        items, may_keep = self.item_by_key, self.disclosure.may_keep
        for sent in self.state.restores.values():
            if self._is_void(sent.restore):
                request.add(sent, allowed=None)
                continue
            wanted = wanted_parts(sent, items)
            request.add(sent, [p for p in wanted if may_keep(p, sent.restore, items[p.key])])
        return request

    def _is_void(self, restore: Restore) -> bool:
        if self.unmeasured_limits.has_outgrown(restore):
            return True
        if not self.settings.enabled and not restore.outlasts_off:
            return True
        return not self.disclosure.may_send_again(restore)

    def is_in_a_message(self, item: Item) -> bool:
        sendable = self.source_of(item).text(item)
        return presence.is_in_a_message(item, sendable, self.request, self.context, self.texts)

    @cached_property
    def lost_request(self) -> list[str]:
        """What the user typed in this run, if our own value has just had it compacted away."""
        if not self.is_just_compacted or not self.is_a_request_coming:
            return []
        if any(sent.restore.users_request for sent in self.request.carried):
            return []
        typed = [text for message, text in self._typed if self.context.index_of(message) is None]
        # The summary may quote a message whole.
        lost = [text for text in typed if not self.request.has_without_us(FileText(text, "file"))]
        return lost if lost and self.room.has_lowered_keep else []

    @property
    def is_a_request_coming(self) -> bool:
        """Whether the run goes on, with no new prompt first."""
        event = self.call.event
        if not isinstance(event, Compaction):
            return isinstance(event, ContextEvent)
        # A manual compaction aborts the run first, whatever the phase seems to be.
        is_in_mid_run = event.reason != "manual" and self.call.phase in ("preparing", "running")
        return is_in_mid_run or event.will_retry

    @cached_property
    def _typed(self) -> list[tuple[MessageId, str]]:
        sent = self.inputs.typed_as_sent if self.disclosure.filters else None
        received = users_request.as_received(self.state.runs.typed, sent)
        typed = [(m, users_request.without_files(text, self.items)) for m, text in received]
        return [(message, text) for message, text in typed if text]

    # The room.

    @cached_property
    def loaded_values(self) -> PiCompaction:
        """Pi's compaction values, before we fit them. If the shim has none, the files give them."""
        return self.call.compaction or self.configuration.compaction(self.call.selected_model)

    @property
    def _may_fit(self) -> bool:
        # A shim that cannot read Pi's values cannot change them either.
        can_be_changed = self.call.compaction is not None and not self.call.is_routed
        return self.settings.enabled and can_be_changed

    @property
    def declared_window(self) -> int:
        return self.call.declared_window or self.call.window

    @cached_property
    def shown_window(self) -> ShownWindow | None:
        """The smaller window that the server has shown since the model was last selected."""
        model, since = self.call.model, self.call.evidence_since
        shown = None
        if largest := self.inputs.drops.window_shown(model, since):
            shown = ShownWindow(largest, "dropping")
        # A number that the server states wins over one that we infer.
        stated_at, stated = self.inputs.usage.stated_windows.get(model, (0, 0))
        if stated and stated_at >= since:
            shown = ShownWindow(stated, "refusal")
        return shown if shown and shown.tokens < self.declared_window else None

    @cached_property
    def window(self) -> int:
        """The window that Pi is to use: the one that the server has shown, or the declared one."""
        learnt = self.call.learnt_window
        if self.shown_window and self._is_safe_to_go_by(self.shown_window):
            learnt = self.shown_window.tokens
        if not self._may_fit or not 0 < learnt < self.declared_window:
            return self.declared_window
        fixed_tokens = tokens(byte_length(self.host.system_prompt) + self.host.tool_bytes)
        can_be_used = true_window.can_be_worked_in(learnt, self.loaded_values, fixed_tokens)
        return learnt if can_be_used else self.declared_window

    def _is_safe_to_go_by(self, shown: ShownWindow) -> bool:
        if shown.evidence == "refusal":
            return True
        # An extension that trims the provider's payload looks just like a server that drops.
        may_be_an_extension = any(other.sees_payload for other in self.disclosure.filters)
        # On a model with a price, the compactions that follow a wrong guess would cost money.
        return not may_be_an_extension and not self.call.has_a_price

    @cached_property
    def unmeasured_limits(self) -> ContextLimits:
        """The limits without the density of the text, which takes a look at the whole request."""
        call, usage, values = self.call, self.inputs.usage, self.loaded_values
        if self._may_fit:
            values = sharing.usual_values(values, self.window)
        return ContextLimits(
            model=call.model,
            window=self.window,
            longest_answer=call.longest_answer,
            reserve_tokens=values.reserve_tokens,
            max_tokens=self.settings.max_tokens,
            accepted=usage.largest.get(call.model, 0),
            refusal=self.learned.get((call.model, "overflow")),
            loop=self.learned.get((call.model, "loop")),
            servers_words=usage.refusals.get(call.model, ""),
            is_stuck=self.inputs.circles.is_stuck,
            is_sized_by_characters=not usage.answers or not usage.reports_usage,
        )

    @cached_property
    def room(self) -> Room:
        typed = [text for _, text in self._typed]
        return Room(
            self.request,
            self.inputs.usage,
            self.unmeasured_limits,
            self.loaded_values,
            self.items,
            users_request.those_that_fit(typed),
            may_fit=self._may_fit,
            is_circling=self.inputs.circles.is_circling,
        )

    @cached_property
    def dropping_past(self) -> int | None:
        """The largest input that the server has reported, if it drops old messages."""
        threshold = self.unmeasured_limits.threshold
        return self.inputs.drops.largest_if_dropping(self.call.model, threshold)
