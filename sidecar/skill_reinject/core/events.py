"""What each event leads to, step by step. Looking, as by `list` or the footer, stores nothing."""

from collections.abc import Sequence

from .. import protocol
from ..protocol import AddToRequest, Compaction, ContextEvent, Effect, Send
from ..stored import LearnedLimit, Stored
from .budget import learned_limits
from .restoring import delivery, finished, observations
from .restoring.delivery import Outcome, Results
from .restoring.payload import PayloadCheck
from .restoring.view import SessionView
from .tracking.item import Item
from .ui import handoff, report


class Response:
    """The results of one call so far, and the view as it will be once they are stored."""

    def __init__(self, view: SessionView, findings: Sequence[Stored]) -> None:
        self.view = view
        self._results: list[Stored | Effect] = [*findings]

    def add(self, results: Results) -> None:
        self._results += results
        self.view = self.view.after(result for result in results if isinstance(result, Stored))

    def effects(self) -> list[Effect]:
        """A text goes before the entries that need it, so that none is ever stored without it."""
        texts, results = self.view.texts, self._results
        if texts.has_unstored and any(isinstance(result, Stored | Send) for result in results):
            sent = (result.restore for result in results if isinstance(result, Send))
            needed = {part.digest for restore in sent for part in restore.blocks}
            results = [*texts.to_store(needed | self.view.state.digests()), *results]
        return [handoff.store(r) if isinstance(r, Stored) else r for r in results]


def respond(response: Response, payload: PayloadCheck, items_before: list[Item]) -> None:
    match event := response.view.call.event:
        case protocol.Signal(type="before_agent_start"):
            response.add(_ceilings(response.view, _is_unannounced(response.view)))
            _carry_out(response, delivery.before_prompt(response.view))
        case ContextEvent():
            _before_request(response, event)
            response.add(payload.ask(response.view))
        case protocol.PayloadChecked():
            response.add(observations.absent(response.view))
        case Compaction(type="session_before_compact"):
            response.add(_ceilings(response.view, may_be_a_loop=False))
            response.add(delivery.before_compaction(response.view, event))
        case Compaction():
            _after_compaction(response, event)
        case protocol.Signal(type="session_tree"):
            response.add(handoff.after_tree(response.view, items_before))
        case protocol.Signal(type="leaving"):
            response.add(handoff.hand_over(response.view))
        case protocol.Forked():
            response.add(handoff.after_fork(response.view, event))
        case protocol.Words() | protocol.PanelChange():
            _answer_the_user(response, event)


def _before_request(response: Response, event: ContextEvent) -> None:
    response.add(_ceilings(response.view, _is_unannounced(response.view)))
    if response.view.settings.guard:
        amended, was_cut = response.view.request.amended, delivery.was_anything_cut(response.view)
        response.add(amended)
        _carry_out(response, delivery.before_request(response.view, was_cut or bool(amended)))
        response.add(delivery.places(response.view, event, was_cut))
        response.add([AddToRequest(additions=response.view.request.additions)])
    response.add([*observations.seen(response.view), *observations.absent(response.view)])


def _after_compaction(response: Response, event: Compaction) -> None:
    response.add(_ceilings(response.view, delivery.may_be_a_loop(response.view, event)))
    response.add(finished.verdict(response.view, event))
    response.add(delivery.dropped_by_the_user(response.view, event))
    _carry_out(response, delivery.after_compaction(response.view, event))


def _carry_out(response: Response, outcome: Outcome) -> None:
    view = response.view
    response.add(report.tell(view, outcome))
    if outcome.restore:
        response.add([delivery.deliver(view, outcome.restore, outcome.delivery == "steer")])


def _is_unannounced(view: SessionView) -> bool:
    return not view.state.report


def _ceilings(view: SessionView, may_be_a_loop: bool) -> list[LearnedLimit]:
    room, history = view.limits, view.inputs.history
    found = [learned_limits.after_overflow(room, history, lambda: view.count)]
    found += learned_limits.disproved(room, history, lambda: view.count)
    found += [learned_limits.after_loop(room, history)] if may_be_a_loop else []
    return [ceiling for ceiling in found if ceiling]


def _answer_the_user(response: Response, event: protocol.Words | protocol.PanelChange) -> None:
    from .ui import commands, panel  # Most runs have no command, and Pi may wait for the start.

    # The answer goes by a ceiling that has begun or ended, though only a request stores that.
    view = response.view = response.view.after(_ceilings(response.view, may_be_a_loop=False))
    if isinstance(event, protocol.PanelChange):
        response.add(panel.change(view, event))
    elif event.type == "complete":
        response.add([commands.complete(view, event.text)])
    else:
        response.add(commands.run(view, event.text))
    if response.view.state.wishes is not view.state.wishes:
        response.add(delivery.withdrawals(response.view))
