"""One Pi session: take in what a call brings, then route its event to a decision.

All that is kept here can be rebuilt from Pi's session, so the sidecar may die at any time. The
state is a fold over Pi's entries alone: what we ask Pi to store comes back with the next call.
"""

from typing import Any

from .. import protocol
from ..protocol import Call, Effect, Host, ResumeAfter, SendResults
from ..settings import Configuration
from ..stored import LearnedLimit, Override, Text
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
from .ui.notices import Notices


class Session:
    def __init__(self, host: Host, services: Services) -> None:
        self.host = host
        # As they were at the last event, which may have been on another branch.
        self.items: list[Item] = []
        self._machine = services
        self._catalogue = Catalogue([])
        self._configuration = Configuration([], {})
        self._notices = Notices()
        self._start_over()

    def _start_over(self) -> None:
        self.branch = Branch()
        self._context = Context()
        self._payload = PayloadCheck()
        self._overrides: dict[str, Any] = {}
        self._ceilings: LearnedLimits = {}
        self._prompt_as_sent = ""
        # The call that waits for the texts of some tool results.
        self._waiting: tuple[Call, Registry] | None = None
        self._notices.forget_footer()

    def handle(self, call: Call) -> list[Effect]:
        if call.host:
            self._note_host(call.host)
        if isinstance(call.event, protocol.Open):
            self._start_over()
            self.branch.open(call.event)
            return [ResumeAfter(entry=self.branch.through)] if self.branch.through else []
        if isinstance(call.event, protocol.Results):
            return self._go_on(*self._complete_waiting_call(call.event))
        registry = self._registry_for(call)
        self.branch.fold.look_ahead(call.findings)
        if wanted := self.branch.wanted_results(call.entries, registry):
            self._waiting = call, registry
            return [SendResults(entries=wanted)]
        return self._go_on(call, registry)

    def _note_host(self, host: Host) -> None:
        self.host = host
        skills = offered_skills(host, self._machine.files)
        if skills != self._catalogue.skills:
            self._catalogue = Catalogue(skills)

    def _registry_for(self, call: Call) -> Registry:
        for entry in [*call.session_wide, *call.texts]:
            for loaded in self.branch.fold.load(entry, self.branch.state):
                if isinstance(loaded, Override):
                    changed = {**self._overrides, loaded.key: getattr(loaded, loaded.key)}
                    self._overrides = {k: v for k, v in changed.items() if v is not None}
                elif isinstance(loaded, LearnedLimit):
                    self._ceilings = with_limit(self._ceilings, loaded)
                elif isinstance(loaded, Text):
                    self.branch.fold.texts.take_in(loaded, is_stored=True)
        files, known = self._machine.settings.settings_files(self.host), self._configuration
        if (files, self._overrides) != (known.files, known.overrides):
            self._configuration = Configuration(files, self._overrides)
        settings = self._configuration.settings
        return Registry(self.host, self._machine, self._catalogue, settings, call.can_filter)

    def _complete_waiting_call(self, results: protocol.Results) -> tuple[Call, Registry]:
        waiting, self._waiting = self._waiting, None
        assert waiting, "results came that were not asked for"
        for entry in waiting[0].entries:
            if (text := results.texts.get(str(entry.get("id")))) is not None:
                entry["message"]["content"] = text
        return waiting

    def _go_on(self, call: Call, registry: Registry) -> list[Effect]:
        has_more = call.event.type == "entries"
        self.branch.take_in(call.entries, registry, has_more)
        if has_more:
            return []
        self._note_request(call)
        response = Response(self._view(call, registry), self.branch.caught_up())
        respond(response, self._payload, self.items)
        self.items = response.view.items
        return self._notices.add_to(response.effects(), response.view, self.branch.fold.skipped)

    def _note_request(self, call: Call) -> None:
        if call.context:
            self._context.apply(call.context)
        if isinstance(call.event, protocol.PayloadChecked):
            self._payload.note_answer(call.event)
        prompt = self.branch.state.runs.prompt_message
        if isinstance(call.event, protocol.ContextEvent) and call.can_filter and prompt:
            for text in self._context.texts_of([prompt]):
                self._prompt_as_sent = split_blocks(text)[1]

    def _view(self, call: Call, registry: Registry) -> SessionView:
        inputs = CallInputs(
            call,
            self._context,
            registry,
            self._configuration,
            self.branch.history,
            self.branch.fold.texts,
            self._payload.undelivered,
            self._prompt_as_sent,
        )
        return SessionView(inputs, self.branch.state, self._ceilings)
