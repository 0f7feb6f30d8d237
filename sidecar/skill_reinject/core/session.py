"""One Pi session: take in what a call brings, then route its event to a decision.

All that is kept here can be rebuilt from Pi's session, so the sidecar may die at any time.
"""

from typing import Any

from .. import protocol
from ..protocol import AddToRequest, Call, Effect, Host, ResumeAfter, SendResults
from ..settings import Configuration
from ..stored import Ceiling, Override, Stored
from .machine import Machine
from .restoring import delivery, observations
from .restoring.context import Context
from .restoring.payload import PayloadCheck
from .restoring.view import SessionView
from .tracking.branch import Branch
from .tracking.registry import Catalogue, Registry, offered_skills
from .tracking.skill import Skill
from .ui import moves, report
from .ui.notices import Notices


class Session:
    def __init__(self, host: Host, machine: Machine) -> None:
        self.host = host
        # As they were at the last event, which may have been on another branch.
        self.skills: list[Skill] = []
        self._machine = machine
        self._catalogue = Catalogue([], machine.files)
        self._configuration = Configuration([], {})
        self._notices = Notices()
        self._start_over()

    def _start_over(self) -> None:
        self.branch = Branch()
        self._context = Context()
        self._payload = PayloadCheck()
        self._overrides: dict[str, Any] = {}
        self._ceilings: dict[tuple[str, str], Ceiling] = {}
        # The call that waits for the texts of some tool results.
        self._waiting: Call | None = None
        self._notices.forget_footer()

    def handle(self, call: Call) -> list[Effect]:
        if call.host:
            self._note_host(call.host)
        if isinstance(call.event, protocol.Open):
            self._start_over()
            self.branch.resume(call.event.checkpoint)
            return [ResumeAfter(entry=self.branch.through)] if self.branch.through else []
        self._read_settings()
        pinned = self._configuration.settings.pinned
        registry = Registry(self.host, self._machine, self._catalogue, pinned)
        if isinstance(call.event, protocol.Results):
            call = self._complete_waiting_call(call.event)
        else:
            self.branch.fold.look_ahead(call.findings)
            if wanted := self.branch.wanted_results(call.entries, registry):
                self._waiting = call
                return [SendResults(entries=wanted)]
        self._take_in(call, registry)
        if call.event.type == "entries":
            self.branch.needs_checkpoint = True
            return []
        return self._respond(call, registry)

    def _note_host(self, host: Host) -> None:
        self.host = host
        skills = offered_skills(host, self._machine.files)
        if skills != self._catalogue.skills:
            self._catalogue = Catalogue(skills, self._machine.files)

    def _read_settings(self) -> None:
        files, known = self._machine.settings.settings_files(self.host), self._configuration
        if (files, self._overrides) != (known.files, known.overrides):
            self._configuration = Configuration(files, self._overrides)

    def _complete_waiting_call(self, results: protocol.Results) -> Call:
        call, self._waiting = self._waiting, None
        assert call, "results came that were not asked for"
        for entry in call.entries:
            if (text := results.texts.get(str(entry.get("id")))) is not None:
                entry["message"]["content"] = text
        return call

    def _take_in(self, call: Call, registry: Registry) -> None:
        self.branch.take_in(call.entries, registry)
        for entry in call.session_wide:
            match loaded := self.branch.fold.load(entry):
                case Override(key=key):
                    changed = {**self._overrides, key: getattr(loaded, key)}
                    self._overrides = {k: v for k, v in changed.items() if v is not None}
                case Ceiling(ended=True):
                    self._ceilings.pop((loaded.model, loaded.cause), None)
                case Ceiling():
                    self._ceilings[loaded.model, loaded.cause] = loaded
        if call.session_wide:
            self._read_settings()
        if call.context:
            self._context.apply(call.context)
        if isinstance(call.event, protocol.PayloadChecked):
            self._payload.note_answer(call.event)

    def _respond(self, call: Call, registry: Registry) -> list[Effect]:
        to_store: list[Stored] = [*self.branch.caught_up()]
        view = self._view(call, registry)
        if observed := observations.observe(view):
            to_store += observed
            self._apply_early(observed)
            view = self._view(call, registry)
        effects = [*map(delivery.store, to_store), *self._decide(view)]
        self.skills = view.skills
        if self.branch.ledger is not view.ledger:
            view = self._view(call, registry)
        if call.event.type == "context":
            effects += self._for_the_request(view)
        return self._notices.add_to(effects, view, self.branch.fold.skipped)

    def _apply_early(self, entries: list[Stored]) -> None:
        """So that this call's decision sees them. Applying their entries later changes nothing."""
        for entry in entries:
            if not isinstance(entry, Ceiling):
                self.branch.ledger = self.branch.ledger.with_stored("", entry)
            elif not entry.ended:
                self._ceilings[entry.model, entry.cause] = entry

    def _view(self, call: Call, registry: Registry) -> SessionView:
        return SessionView(
            call,
            self.branch,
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
            case protocol.Signal(type="session_tree"):
                return moves.after_tree(view, self.skills)
            case protocol.Signal(type="leaving"):
                return moves.hand_over(view)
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
                self.branch.ledger = self.branch.ledger.with_restore(restore, is_message=False)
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
