"""One Pi session: take in what a call brings, then route its event to a decision.

All that is kept here can be rebuilt from Pi's session, so the sidecar may die at any time.
"""

from typing import Any

from .. import protocol
from ..protocol import AddToRequest, Call, Effect, Host, Json
from ..settings import Configuration
from ..stored import Ceiling, Override, Stored
from .machine import Machine
from .restoring import delivery, lessons
from .restoring.context import Context
from .restoring.payload import PayloadCheck
from .restoring.view import SessionView
from .tracking.fold import Fold
from .tracking.judge import RegistryJudge
from .tracking.ledger import Ledger
from .tracking.registry import Catalogue, Registry
from .ui import report
from .ui.notices import Notices


class Session:
    def __init__(self, host: Host, machine: Machine) -> None:
        self.host = host
        # The files whose change would change the footer or the list.
        self.skill_paths: list[str] = []
        self._machine = machine
        self._catalogue = Catalogue(host.skills, machine.files)
        self._configuration = Configuration([], {})
        self._notices = Notices()
        self._start_over()

    def _start_over(self) -> None:
        self.ledger = Ledger()
        self._fold = Fold()
        self._context = Context()
        self._payload = PayloadCheck()
        self._overrides: dict[str, Any] = {}
        self._ceilings: dict[tuple[str, str], Ceiling] = {}
        self._notices.forget_footer()

    def handle(self, call: Call) -> list[Effect]:
        self.host = call.host or self.host
        if call.host and call.host.skills != self._catalogue.skills:
            self._catalogue = Catalogue(call.host.skills, self._machine.files)
        if call.event.type == "open":
            self._start_over()
            return []
        registry = Registry(self.host, self._machine, self._catalogue)
        to_store = self._take_in(call, registry)
        view = self._view(call, registry)
        if learned := lessons.learn(view):
            for lesson in learned:
                self._heed(lesson)
            view = self._view(call, registry)
        self.skill_paths = [p for s in view.skills for p in (s.location, *s.tracked_as)]
        effects = [*map(delivery.store, to_store + learned), *self._decide(view)]
        if self.ledger is not view.ledger:
            view = self._view(call, registry)
        if call.event.type == "context":
            effects += self._for_the_request(view)
        return self._notices.add_to(effects, view, self._fold.skipped)

    def _take_in(self, call: Call, registry: Registry) -> list[Stored]:
        judge = RegistryJudge(registry)
        self._fold.look_ahead(call.entries)
        for entry in call.entries:
            self._machine.monitor.still_working()
            try:
                self.ledger = self._fold.step(self.ledger, entry, judge)
            except Exception as error:
                # It would fail at every replay, and so end restoring for the whole session.
                self._machine.monitor.pass_over(error)
        for entry in call.entries if call.overrides is None else call.overrides:
            self._take_in_if_session_wide(entry)
        if call.context:
            self._context.apply(call.context)
        if isinstance(call.event, protocol.PayloadChecked):
            self._payload.hear(call.event)
        return list(judge.reads)

    def _take_in_if_session_wide(self, entry: Json) -> None:
        """These hold on every branch, so /tree undoes none of them."""
        if entry.get("customType") not in (Override.custom_type, Ceiling.custom_type):
            return
        match loaded := self._fold.load(entry):
            case Override(key=key):
                changed = {**self._overrides, key: getattr(loaded, key)}
                self._overrides = {k: value for k, value in changed.items() if value is not None}
            case Ceiling():
                self._heed(loaded)

    def _heed(self, lesson: Stored) -> None:
        """Its entry comes back with the next call, and then changes nothing more."""
        if isinstance(lesson, Ceiling):
            self._ceilings[lesson.model, lesson.cause] = lesson
        else:
            self.ledger = self.ledger.with_stored("", lesson)

    def _view(self, call: Call, registry: Registry) -> SessionView:
        files, known = self._machine.settings.settings_files(self.host), self._configuration
        if (files, self._overrides) != (known.files, known.overrides):
            self._configuration = Configuration(files, self._overrides)
        return SessionView(
            call,
            self.ledger,
            self._context,
            registry,
            self._configuration,
            self._ceilings,
            self._payload.undelivered,
        )

    def _decide(self, view: SessionView) -> list[Effect]:
        match event := view.call.event:
            case protocol.Signal(type="before_agent_start"):
                return self._carry_out(view, delivery.before_prompt(view))
            case protocol.Signal(type="context") if view.settings.guard:
                return self._carry_out(view, delivery.before_request(view))

            case protocol.Compaction(type="session_before_compact"):
                return delivery.before_compaction(view, event)
            case protocol.Compaction():
                return self._carry_out(view, delivery.after_compaction(view, event))
            case protocol.Words() | protocol.PanelChange():
                return _answer_the_user(view, event)
        return []

    def _for_the_request(self, view: SessionView) -> list[Effect]:
        additions = [AddToRequest(additions=view.request.additions)] if view.settings.guard else []
        return [*additions, *self._payload.ask(view)]

    def _carry_out(self, view: SessionView, outcome: delivery.Outcome) -> list[Effect]:
        effects = report.tell(view, outcome)
        if restore := outcome.restore:
            effects.append(delivery.deliver(view, restore, steer=outcome.delivery == "steer"))
            if view.settings.guard:
                # At once, so that this very request has it, even if the entry cannot be stored.
                self.ledger = self.ledger.with_restore(restore, is_message=False)
        return effects


def _answer_the_user(
    view: SessionView, event: protocol.Words | protocol.PanelChange
) -> list[Effect]:
    from .ui import commands, panel  # Most runs have no command, and Pi may wait for the start.

    if isinstance(event, protocol.PanelChange):
        return panel.change(view, event)
    if event.type == "complete":
        return [commands.complete(view, event.text)]
    return commands.run(view, event.text)
