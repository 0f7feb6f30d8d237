"""Tell the user the outcome of a compaction (SPEC.md, "What you are told")."""

from ...protocol import Notify
from ...stored import Report, Snapshot
from ..restoring.compose import in_reading_order
from ..restoring.decision import Decision
from ..restoring.delivery import Outcome, Results
from ..restoring.rules import is_in_use, is_wanted_back
from ..restoring.view import SessionView
from ..tracking.item import Item, how_many
from . import once, warnings
from .format import say, signed, snapshot_text


def tell(view: SessionView, outcome: Outcome) -> Results:
    """Reports the last compaction if nothing has yet. Otherwise it says only what is new."""
    state = view.state
    if state.compaction.at.compactions > 0 and state.report is None:
        return _report(view, outcome)
    if not outcome.restore:
        return []
    # The answer to `pin` has said already what becomes of a new pin.
    troubles = [d for d in outcome.to_do if _is_worth_a_line(d) and not d.item.is_an_unsent_pin]
    lines = [line for line in warnings.about_decisions(troubles, state.reported) if line.new_keys]
    if not lines:
        return []
    about_filters = warnings.about_filters(view, troubles)
    notice = say(*(line.text for line in lines + about_filters), level=once.level_of(lines))
    return [*once.remembered(about_filters), notice]


def _is_worth_a_line(decision: Decision) -> bool:
    # A compaction took nothing from a fresh pin that waits for restoring to be switched on.
    return not decision.item.is_new_here or is_wanted_back(decision)


def _report(view: SessionView, outcome: Outcome) -> Results:
    troubles = [decision for decision in view.decisions.values() if _is_worth_a_line(decision)]
    if not view.settings.enabled:
        troubles = [decision for decision in troubles if decision.is_lost]
    bad_news = [
        *warnings.about_decisions(troubles, view.state.reported),
        *warnings.about_filters(view, troubles),
        *warnings.about_limits(view),
    ]
    hints = list(warnings.hints(view, in_reading_order(view, outcome.to_do)))
    lines = [line.text for line in bad_news] + _kept(view, outcome) + [h.text for h in hints]

    never_dropped = [item for item in view.items if view.is_in_a_message(item)]
    snapshot = _snapshot(view, outcome, troubles, never_dropped)
    text = signed(*lines) if lines else ""
    if view.settings.debug:
        text = f"{text}\n{snapshot_text(snapshot)}".lstrip()
    news = [line for line in bad_news + hints if line.new_keys]
    report = Report(
        snapshot=snapshot,
        kept=[item.key for item in never_dropped],
        reported=once.keys_of(news),
        level=once.level_of(bad_news),
        text=text,
        bytes_per_token=round(view.room.limits.bytes_per_token, 2),
    )
    if _needs_a_notification(view, news):
        return [report, Notify(level=report.level, text=report.text)]
    return [report]


def _needs_a_notification(view: SessionView, news: list[once.Line]) -> bool:
    if view.host.mode == "tui":
        return False  # It draws the entry, since its redraw would erase a notification.
    if view.settings.debug or any(line.warns for line in news):
        return True
    return bool(news) and view.host.has_ui


def _kept(view: SessionView, outcome: Outcome) -> list[str]:
    """Counts what the next request holds, whether Pi kept it or we put it back."""
    if not view.settings.enabled:
        return []
    to_send = in_reading_order(view, outcome.to_do)
    present = [d for d in view.decisions.values() if d.action == "present" and is_in_use(d.item)]
    roles = [decision.item.role for decision in (*to_send, *present)]
    return [f"Kept {how_many(roles)}."] if roles else []


def _snapshot(
    view: SessionView, outcome: Outcome, troubles: list[Decision], never_dropped: list[Item]
) -> Snapshot:
    cause = outcome.cause
    finished = [d for d in view.decisions.values() if d.rule.reason == "finished"]
    left_out = [d for d in troubles if d.rule.to_user and d.rule.reason != "finished"]
    return Snapshot(
        reason=cause.reason,
        compaction_source=cause.source,
        source_inferred=cause.inferred,
        delivery_branch=outcome.delivery,
        is_idle=cause.is_idle,
        tracked=[item.name for item in view.items],
        kept=[item.name for item in never_dropped],
        restored=[decision.item.name for decision in in_reading_order(view, outcome.to_do)],
        left_out=[decision.item.name for decision in left_out],
        finished=[decision.item.name for decision in finished],
    )
