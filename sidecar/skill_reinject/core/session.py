"""One Pi session: take in what a call brings, then route its event to a decision.

All that is kept here can be rebuilt from Pi's session, so the sidecar may die at any time.
"""

from typing import Any

from ..protocol import (
    Call,
    Compaction,
    Effect,
    Footer,
    Host,
    Json,
    Notify,
    PanelChange,
    Refresh,
    Signal,
    Words,
)
from ..settings import Configuration
from ..stored import Override
from .files import Files
from .restoring import delivery
from .restoring.context import Context
from .restoring.view import SessionView
from .tracking.fold import Fold
from .tracking.ledger import Ledger
from .tracking.reads import RegistryJudge, subscription
from .tracking.registry import Registry
from .ui import commands, panel, report, wording


class Session:
    def __init__(self, host: Host, files: Files) -> None:
        self.host = host
        # The files whose change would change the footer or the list.
        self.skill_paths: list[str] = []
        self._files = files
        self._configuration = Configuration([], {})
        self._reported: set[str] = set()
        self._start_over()

    def _start_over(self) -> None:
        self.ledger = Ledger()
        self._fold = Fold()
        self._context = Context()
        self._overrides: dict[str, Any] = {}
        self._footer = ""

    def handle(self, call: Call) -> list[Effect]:
        self.host = call.host or self.host
        if call.event.type == "open":
            self._start_over()
            return [subscription(self.host)]
        registry = Registry(self.host, self._files)
        effects = self._take_in(call, registry)
        view = SessionView(call, self.ledger, self._context, registry, self._configure())
        self.skill_paths = [p for s in view.skills for p in (s.location, *s.tracked_as)]
        effects += _decide(view)
        effects += self._warnings(view)
        if (footer := wording.footer(view)) != self._footer:
            self._footer = footer
            effects.append(Footer(text=footer))
        return _with_one_notification(effects)

    def _take_in(self, call: Call, registry: Registry) -> list[Effect]:
        judge = RegistryJudge(registry)
        self._fold.look_ahead(call.entries)
        for entry in call.entries:
            self._files.still_working()
            try:
                self.ledger = self._fold.step(self.ledger, entry, judge)
            except Exception as error:
                # It would fail at every replay, and so end restoring for the whole session.
                self._files.pass_over(error)
        for entry in call.entries if call.overrides is None else call.overrides:
            self._override(entry)
        if call.context:
            self._context.apply(call.context)
        return [delivery.store(verdict) for verdict in judge.verdicts]

    def _override(self, entry: Json) -> None:
        if entry.get("customType") != Override.custom_type:
            return
        if isinstance(override := self._fold.load(entry), Override):
            changed = {**self._overrides, override.key: getattr(override, override.key)}
            self._overrides = {key: value for key, value in changed.items() if value is not None}

    def _configure(self) -> Configuration:
        files, known = self._files.settings_files(self.host), self._configuration
        if (files, self._overrides) != (known.files, known.overrides):
            self._configuration = Configuration(files, self._overrides)
        return self._configuration

    def _warnings(self, view: SessionView) -> list[Effect]:
        """Standing problems, each told once for as long as it stands."""
        event = view.call.event
        redraw = isinstance(event, Compaction) or (
            isinstance(event, Refresh) and event.before_redraw
        )
        if redraw and self.host.mode == "tui":
            return []
        skipped = [wording.SKIPPED[why] for why in sorted(self._fold.skipped)]
        problems = view.configuration.problems + skipped
        if self.host.has_ui and view.compaction.enabled and delivery.has_auto_compact(view):
            problems.append(wording.HINT)
        new = [problem for problem in problems if problem not in self._reported]
        self._reported = set(problems)
        if wording.HINT in new and not self._files.claim_hint(self.host):
            new.remove(wording.HINT)
        return [wording.say(problem, "warning") for problem in new]


def _decide(view: SessionView) -> list[Effect]:
    match event := view.call.event:
        case Signal(type="before_agent_start"):
            return _carry_out(view, delivery.before_prompt(view))
        case Signal(type="context") if view.settings.guard:
            return _carry_out(view, delivery.before_request(view))
        case Compaction(type="session_before_compact"):
            return delivery.before_compaction(view, event)
        case Compaction():
            return _carry_out(view, delivery.after_compaction(view, event))
        case Words(type="command"):
            return commands.run(view, event.text)
        case Words():
            return [commands.complete(view, event.text)]
        case PanelChange():
            return panel.change(view, event)
    return []


def _carry_out(view: SessionView, outcome: delivery.Outcome) -> list[Effect]:
    return [*report.tell(view, outcome), *outcome.effects]


def _with_one_notification(effects: list[Effect]) -> list[Effect]:
    """In the terminal UI, a second notification would overwrite the first."""
    notices = [effect for effect in effects if isinstance(effect, Notify)]
    if len(notices) < 2:
        return effects
    warns = any(notice.level == "warning" for notice in notices)
    merged = Notify(level="warning" if warns else "info", text="\n".join(n.text for n in notices))
    return [*(effect for effect in effects if not isinstance(effect, Notify)), merged]
