"""One Pi session: take in what a call brings, then route its event to a decision.

All that is kept here can be rebuilt from Pi's session, so the sidecar may die at any time. The
state comes from Pi's entries alone: what we ask Pi to store comes back with the next call.
"""

from .. import protocol
from ..protocol import Call, Effect, FitCompaction, Host
from ..settings import Configuration
from ..stored import LearnedLimit, Override, Seen
from .budget.learned_limits import LearnedLimits, with_limit
from .events import Response, respond
from .restoring.context import Context
from .restoring.payload import PayloadCheck
from .restoring.view import CallInputs, SessionView
from .services import Services
from .skill_format import split_blocks
from .tracking.branch import Branch
from .tracking.item import Item
from .tracking.registry import Catalogue, Registry, offered_skills
from .tracking.replay import Converter
from .ui.notices import Notices


class Session:
    def __init__(self, host: Host, services: Services, convert: Converter) -> None:
        self.host = host
        # As they were at the last event, which may have been on another branch.
        self.items: list[Item] = []
        self._services = services
        self._convert = convert
        self._catalogue = Catalogue([])
        self._notices = Notices()
        self._start_over()

    def _start_over(self) -> None:
        self.branch = Branch(self._convert)
        self._context = Context()
        self._payload = PayloadCheck()
        self._configuration = Configuration([], {})
        self._learned: LearnedLimits = {}
        # The current run's prompt as the last request had it, and who got that request.
        self._prompt_as_sent = ""
        self._sent_to: object = None
        # The sizes of the last request's messages.
        self._last_sizes: list[int] = []
        self._fit: FitCompaction | None = None
        self._notices.forget_footer()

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
        self.items = response.view.items
        effects = [*response.effects(), *self._changed_fit(response.view)]
        return self._notices.add_to(effects, response.view, self.branch.replay.skipped)

    def _changed_growth(self, view: SessionView) -> list[Seen]:
        """Records when a pruner starts or stops cutting, so that no server is blamed for that."""
        before, self._last_sizes = self._last_sizes, view.request.sizes
        drops = view.inputs.usage.drops
        if not before or drops.last is None:
            return []
        is_rewritten = view.request.sizes[: len(before)] != before
        return [] if is_rewritten == drops.is_rewritten else [Seen(is_rewritten=is_rewritten)]

    def _changed_fit(self, view: SessionView) -> list[FitCompaction]:
        values = view.compaction
        fit = FitCompaction(
            model=view.call.selected_model,
            window=view.call.window,
            reserve_tokens=values.reserve_tokens if values.reserve_source == "fitted" else None,
            keep_recent_tokens=values.keep_recent_tokens
            if values.keep_source == "fitted"
            else None,
        )
        before, self._fit = self._fit, fit
        return [] if fit == before else [fit]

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
            self._prompt_as_sent, self._sent_to = "", (call.provider, call.filters)
        if isinstance(call.event, protocol.ContextEvent) and call.filters:
            index = self._context.index_of(self.branch.state.runs.prompt_message)
            if index is not None:
                _, self._prompt_as_sent = split_blocks(self._context.messages[index].text)

    def _view(self, call: Call, registry: Registry) -> SessionView:
        inputs = CallInputs(
            call=call,
            context=self._context,
            registry=registry,
            usage=self.branch.usage,
            texts=self.branch.replay.texts,
            undelivered=self._payload.undelivered,
            prompt_as_sent=self._prompt_as_sent,
        )
        return SessionView(inputs, self.branch.state, self._configuration, self._learned)
