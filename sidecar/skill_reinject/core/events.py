"""What each event leads to, step by step."""

from collections.abc import Sequence

from .. import protocol
from ..protocol import Append, Compaction, ContextEvent, Effect, Send
from ..stored import LearnedLimit, Seen, Stored
from .budget import learned_limits
from .restoring import compactions, delivery, finished, observations, placement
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
        # A text goes before the entries that need it, so that none is ever stored without it.
        results = [*self._new_texts(), *self._results]
        return [Append.of(r) if isinstance(r, Stored) else r for r in results]

    def _new_texts(self) -> Sequence[Stored]:
        stores_something = any(isinstance(result, Stored | Send) for result in self._results)
        if not stores_something or not self.view.texts.has_unstored:
            return []
        needed = self.view.state.digests()
        for result in self._results:
            if isinstance(result, Send):
                needed.update(part.digest for part in result.restore.blocks)
        return self.view.texts.to_store(needed)


def respond(response: Response, payload: PayloadCheck, items_before: list[Item]) -> None:
    if ended := handoff.end_foreign_pins(response.view):
        response.add(ended)
        response.add(placement.withdrawals(response.view))
    match event := response.view.call.event:
        case protocol.Signal(type="before_agent_start"):
            response.add(_learned_limits(response.view, _is_unannounced(response.view)))
            _carry_out(response, delivery.before_prompt(response.view))
        case ContextEvent():
            _before_request(response, event, payload)
        case protocol.PayloadChecked():
            _after_payload(response, event, payload)
        case Compaction(type="session_before_compact"):
            response.add(_learned_limits(response.view, may_be_a_loop=False))
            response.add(compactions.before(response.view, event))
        case Compaction():
            _after_compaction(response, event)
        case protocol.Signal(type="session_tree"):
            response.add(handoff.after_tree(response.view, items_before))
        case protocol.Signal(type="leaving"):
            response.add(handoff.hand_over(response.view))
        case protocol.Forked():
            response.add(handoff.after_fork(response.view, event))
        case protocol.CommandLine() | protocol.PanelChange():
            _answer_the_user(response, event)


def _before_request(response: Response, event: ContextEvent, payload: PayloadCheck) -> None:
    response.add(_learned_limits(response.view, _is_unannounced(response.view)))
    response.add(observations.found_copies(response.view))
    observed = observations.had_by_the_provider(response.view)
    response.add(observed)

    anchors = {}
    if response.view.settings.guard:
        was_cut = placement.was_anything_cut(response.view)
        amended = [*response.view.request.amended, *placement.withdrawals_for_room(response.view)]
        response.add(amended)
        _carry_out(response, delivery.before_request(response.view, was_cut or bool(amended)))
        anchors = placement.anchors(response.view, event, was_cut)

    view = response.view
    seen = Seen(
        registered=observations.newly_registered(view),
        anchors=anchors,
        absent=observations.absent(view),
    )
    if seen.registered or seen.anchors or seen.absent is not None:
        response.add([seen])
    if view.settings.guard:
        response.add([placement.added_to_the_request(response.view)])
    response.add(payload.ask(response.view, observed[0].observations if observed else []))


def _after_payload(
    response: Response, event: protocol.PayloadChecked, payload: PayloadCheck
) -> None:
    response.add(payload.corrections(event))
    if (absent := observations.absent(response.view)) is not None:
        response.add([Seen(absent=absent)])


def _after_compaction(response: Response, event: Compaction) -> None:
    response.add(_learned_limits(response.view, compactions.may_be_a_loop(response.view, event)))
    response.add(finished.verdict(response.view, event))
    response.add(compactions.dropped_by_the_user(response.view, event))
    _carry_out(response, delivery.after_compaction(response.view, event))


def _carry_out(response: Response, outcome: Outcome) -> None:
    view = response.view
    response.add(report.tell(view, outcome))
    if outcome.restore:
        response.add([delivery.deliver(view, outcome.restore, outcome.delivery == "steer")])


def _is_unannounced(view: SessionView) -> bool:
    """Whether no event came for the last compaction, so that it has no report yet."""
    return view.state.report is None


def _learned_limits(view: SessionView, may_be_a_loop: bool) -> list[LearnedLimit]:
    limits, usage = view.unmeasured_limits, view.inputs.usage
    found = [learned_limits.after_overflow(limits, usage, lambda: view.room.size)]
    found += learned_limits.disproved(limits, usage, lambda: view.room.size)
    if may_be_a_loop:
        found.append(learned_limits.after_loop(limits, usage))
    return [limit for limit in found if limit]


def _answer_the_user(
    response: Response, event: protocol.CommandLine | protocol.PanelChange
) -> None:
    from .ui import commands, panel  # Most runs have no command, and Pi may wait for the start.

    # The answer goes by a limit that has begun or ended, though only a request stores that.
    response.view = response.view.after(_learned_limits(response.view, may_be_a_loop=False))
    before = response.view
    if isinstance(event, protocol.PanelChange):
        response.add(panel.change(before, event))
    elif event.type == "complete":
        response.add([commands.complete(before, event.text)])
    else:
        response.add(commands.run(before, event.text))
    if response.view.state.files is not before.state.files:
        response.add(placement.withdrawals(response.view))
