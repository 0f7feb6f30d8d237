"""One Pi session: take in what a call brings, then route its event to a decision.

All that is kept here can be rebuilt from Pi's session, so the sidecar may die at any time. The
state comes from Pi's entries alone: what we ask Pi to store comes back with the next call.
"""

from .. import protocol
from ..protocol import Addition, Call, Effect, FitCompaction, Host
from ..settings import Configuration
from ..stored import LearnedLimit, MessageId, Override, Seen
from .budget.learned_limits import LearnedLimits, with_limit
from .events import Response, respond
from .restoring.context import Context, ContextMessage
from .restoring.facts import CallInputs
from .restoring.payload import PayloadCheck
from .restoring.view import SessionView
from .services import Services
from .skill_format import split_blocks
from .tracking.branch import Branch
from .tracking.item import Item
from .tracking.registry import Catalogue, Registry, offered_skills
from .tracking.replay import Converter
from .ui import notices


class Session:
    def __init__(self, host: Host, services: Services, convert: Converter) -> None:
        self.host = host
        # As they were at the last event, which may have been on another branch.
        self.items: list[Item] = []
        self._services = services
        self._convert = convert
        self._catalogue = Catalogue([])
        self._status = notices.Status()
        self._start_over()

    def _start_over(self) -> None:
        self.branch = Branch(self._convert)
        self._context = Context()
        self._payload = PayloadCheck()
        self._configuration = Configuration([], {})
        self._learned: LearnedLimits = {}
        # The user's messages of this run as the last request had them, and who got that request.
        self._typed_as_sent: dict[MessageId, str] = {}
        self._sent_to: object = None
        # Pi's messages in the last request, and our text in it.
        self._last_request: tuple[list[ContextMessage], list[Addition]] = ([], [])
        self._fit: FitCompaction | None = None
        # What the outlook depended on when it was last worked out.
        self._looked_ahead_at: object = None
        self._status.forget_footer()

    def handle(self, call: Call) -> list[Effect]:
        if call.host:
            self._note_host(call.host)
        if call.event.type == "open":
            self._start_over()
            return []

        self._note_settings(call)
        settings = self._configuration.settings
        registry = Registry(
            self.host, self._services, self._catalogue, settings, bool(call.filters)
        )
        self.branch.replay.look_ahead(call.findings)
        self.branch.take_in(call.entries, registry)
        if call.event.type == "entries":
            return []  # More entries follow.

        self._note_request(call)
        response = Response(self._view(call, registry), self.branch.caught_up())
        respond(response, self._payload, self.items)
        if isinstance(call.event, protocol.ContextEvent):
            response.add(self._changed_growth(response.view))
        if self._may_the_outlook_have_changed(response.view):
            response.add(self._changed_fit(response.view))
            response.add(notices.news(response.view))
        self.items = response.view.items
        return self._status.add_to(response.effects(), response.view, self.branch.replay.skipped)

    def _may_the_outlook_have_changed(self, view: SessionView) -> bool:
        """Whether to work out our compaction values, and look for news, at this event.

        Most requests of a run only add a tool's result, which changes neither. The shim asks again
        just before Pi compacts.
        """
        call = view.call
        facts = (
            view.state.files,
            view.inputs.circles.is_circling,
            view.dropping_past,
            view.settings,
        )
        model = (call.model, call.window, view.window)
        before, self._looked_ahead_at = self._looked_ahead_at, (facts, model)
        return call.event.type != "context" or before != (facts, model)

    def _changed_growth(self, view: SessionView) -> list[Seen]:
        """Records when a pruner starts or stops cutting, so that no server is blamed for that."""
        messages, additions = self._last_request
        self._last_request = [*view.context.messages], view.request.additions
        drops = view.inputs.drops
        if not messages or not drops.is_in_a_row:
            return []
        is_extended = view.context.messages[: len(messages)] == messages
        is_rewritten = not is_extended or view.request.additions != additions
        return [] if is_rewritten == drops.is_rewritten else [Seen(is_rewritten=is_rewritten)]

    def _changed_fit(self, view: SessionView) -> list[FitCompaction]:
        values = view.room.values
        fit = FitCompaction(
            model=view.call.selected_model,
            window=view.window,
            is_learnt=view.window < view.declared_window,
            reserve_tokens=values.reserve_tokens if values.reserve_source == "fitted" else None,
            keep_recent_tokens=values.keep_recent_tokens
            if values.keep_source == "fitted"
            else None,
        )
        before, self._fit = self._fit, fit
        # Pi drops a learnt window when an extension registers a provider, so it is given again.
        return [] if fit == before and fit.window == view.call.window else [fit]

    def _note_host(self, host: Host) -> None:
        self.host = host
        skills = offered_skills(host, self._services.files)
        if skills != self._catalogue.skills:
            self._catalogue = Catalogue(skills)

    def _note_settings(self, call: Call) -> None:
        files = self._services.settings.settings_files(self.host)
        if files != self._configuration.files:
            self._configuration = Configuration(files, self._configuration.overrides)
        for entry in call.session_wide:
            for parsed in self.branch.replay.parse(entry, self.branch.state):
                if isinstance(parsed, Override):
                    value = getattr(parsed, parsed.key)
                    self._configuration = self._configuration.with_override(parsed.key, value)
                elif isinstance(parsed, LearnedLimit):
                    self._learned = with_limit(self._learned, parsed)

    def _note_request(self, call: Call) -> None:
        if call.context:
            self._context.apply(call.context)
        if isinstance(call.event, protocol.PayloadChecked):
            self._payload.note_answer(call.event)
        if (call.provider, call.filters) != self._sent_to:
            self._typed_as_sent, self._sent_to = {}, (call.provider, call.filters)
        if isinstance(call.event, protocol.ContextEvent) and call.filters:
            self._note_typed_messages()

    def _note_typed_messages(self) -> None:
        """Keeps the user's words as the filters left them, since a compaction may take them."""
        earlier, self._typed_as_sent = self._typed_as_sent, {}
        runs = self.branch.state.runs
        for message in filter(None, [runs.prompt_message, *(each.message for each in runs.typed)]):
            if (index := self._context.index_of(message)) is not None:
                _, self._typed_as_sent[message] = split_blocks(self._context.messages[index].text)
            elif message in earlier:
                self._typed_as_sent[message] = earlier[message]

    def _view(self, call: Call, registry: Registry) -> SessionView:
        inputs = CallInputs(
            call=call,
            context=self._context,
            registry=registry,
            usage=self.branch.usage,
            drops=self.branch.drops,
            texts=self.branch.replay.texts,
            undelivered=self._payload.undelivered,
            typed_as_sent=self._typed_as_sent,
            circles=self.branch.circles,
        )
        return SessionView(inputs, self.branch.state, self._configuration, self._learned)
