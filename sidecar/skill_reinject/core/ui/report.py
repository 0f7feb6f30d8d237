"""Tell the user the outcome of a compaction (SPEC.md, "What the user is told")."""

from ...protocol import Notify
from ...stored import Level, Report, Snapshot
from ..restoring.compose import in_reading_order
from ..restoring.delivery import Outcome, Results
from ..restoring.view import SessionView
from ..text import printable
from ..tracking.item import Item, how_many
from .format import COMMAND, NAME, names, say, snapshot
from .warnings import LEFT_OUT, Remark, about_compaction, about_decisions, restoring


def tell(view: SessionView, outcome: Outcome) -> Results:
    """Report the last compaction if nothing has yet; otherwise say only what is new."""
    state = view.state
    if state.compaction.at.compactions and not state.report:
        return _report(view, outcome)
    new = about_decisions(view, outcome.decisions, state.reported) if outcome.restore else []
    return [say(" ".join(remark.text for remark in new), _level(new))] if new else []


def _report(view: SessionView, outcome: Outcome) -> Results:
    settings = view.settings
    dropped = [item for item in view.those("/compact", "off") if not item.is_new_here]
    new = about_compaction(view, outcome.decisions)
    facts = _snapshot(view, outcome, dropped)
    lines = _headlines(view, outcome, dropped)
    if new:
        lines.append(" ".join(remark.text for remark in new))
    text = f"{NAME}: " + "\n".join(map(printable, lines)) if lines else ""
    if settings.debug:
        text = f"{text}\n{snapshot(facts)}".lstrip()
    report = Report(
        snapshot=facts,
        reported=[key for remark in new for key in remark.keys],
        level="warning" if dropped and settings.enabled else _level(new),
        text=text,
        bytes_per_token=round(view.room.bytes_per_token, 2),
    )
    # The terminal UI draws the entry instead: its redraw after a compaction erases notifications.
    has_news = bool(new or dropped or _just_finished(view)) and view.host.has_ui
    if view.host.mode != "tui" and (settings.debug or report.level == "warning" or has_news):
        return [report, Notify(level=report.level, text=report.text)]
    return [report]


def _headlines(view: SessionView, outcome: Outcome, dropped: list[Item]) -> list[str]:
    lines = _dropped(view, dropped) if dropped else []
    if in_reading_order(outcome.decisions):
        lines.append(restoring(outcome.decisions, waiting=not outcome.restore))
    elif left_out := _left_out(outcome):
        lines.append(f"restored none of {len(left_out)}.")
    elif view.settings.enabled and not dropped and (kept := view.those("in context")):
        lines.append(f"nothing to restore; still in the context: {names(kept)}.")
    if finished := _just_finished(view):
        lines.append(f"{len(finished)} finished, and only named: {names(finished)}.")
    return lines


def _left_out(outcome: Outcome) -> list[Item]:
    return [decision.item for decision in outcome.decisions if decision.reason in LEFT_OUT]


def _just_finished(view: SessionView) -> list[Item]:
    state = view.state
    finished = view.those("finished")
    return [i for i in finished if state.dropped_at(i.key, "finished") > state.compaction.at]


def _dropped(view: SessionView, items: list[Item]) -> list[str]:
    gone = f"the model no longer has {how_many(item.role for item in items)}"
    if not view.settings.enabled:
        return [f"restoring is off, so {gone}: {names(items)}.", f"To restore: {COMMAND} on"]
    return [
        f"after /compact, {gone}: {names(items)}.",
        f"To restore now: {COMMAND} now. Always: {COMMAND} manual on",
    ]


def _snapshot(view: SessionView, outcome: Outcome, dropped: list[Item]) -> Snapshot:
    cause = outcome.cause
    return Snapshot(
        reason=cause.reason,
        compaction_source=cause.source,
        source_inferred=cause.inferred,
        delivery_branch=outcome.delivery,
        is_idle=cause.is_idle,
        tracked=[item.name for item in view.items],
        kept=[item.name for item in view.items if view.is_in_a_message(item)],
        restored=[decision.item.name for decision in in_reading_order(outcome.decisions)],
        left_out=[item.name for item in (*_left_out(outcome), *dropped)],
        finished=[item.name for item in view.those("finished")],
    )


def _level(new: list[Remark]) -> Level:
    return "warning" if any(remark.warns for remark in new) else "info"
