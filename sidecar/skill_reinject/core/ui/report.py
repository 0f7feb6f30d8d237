"""Tell the user how a compaction was settled (SPEC.md, "What the user is told")."""

from ...protocol import Effect, Notify
from ...stored import Level, Report, Snapshot
from ..restoring.delivery import Outcome, store
from ..restoring.view import SessionView
from . import wording


def tell(view: SessionView, outcome: Outcome) -> list[Effect]:
    """Report the last compaction if nothing has yet; otherwise say only what is new."""
    ledger, plan = view.ledger, outcome.plan
    if ledger.compacted_at is not None and not ledger.report:
        return _report(view, outcome)
    reported = ledger.report.reported if ledger.report else []
    new = [remark for key, remark in wording.remarks(plan).items() if key not in reported]
    return [wording.say(" ".join(new), "warning" if plan.omitted else "info")] if new else []


def _report(view: SessionView, outcome: Outcome) -> list[Effect]:
    plan, branch, cause = outcome.plan, outcome.delivery, outcome.cause
    delivered = bool(outcome.effects)
    settings, remarks = view.settings, wording.remarks(plan)
    kept = view.those("in context")
    gone = view.those("pending", "lost") if branch == "skip" else []
    dropped = [skill for skill in gone if skill.trusted or settings.enabled]
    snapshot = Snapshot(
        reason=cause.reason,
        compaction_source=cause.source,
        source_inferred=cause.inferred,
        delivery_branch=branch,
        is_idle=cause.is_idle,
        tracked=[skill.name for skill in view.skills],
        kept=[skill.name for skill in kept],
        restored=[item.skill.name for item in plan.restored],
        left_out=[s.name for s in (*(item.skill for item in plan.omitted), *dropped)],
    )
    news = [wording.dropped(view, dropped)] if dropped else list(remarks.values())
    sentences = wording.restoring(plan, waiting=branch == "defer" and not delivered) + news
    if not sentences and kept and settings.enabled:
        sentences = [f"nothing to restore; {wording.names(kept)} stayed in the context."]
    lines = [wording.say(" ".join(sentences)).text] if sentences else []
    if settings.debug:
        lines.append(wording.snapshot(snapshot))
    level: Level = "warning" if plan.omitted or (dropped and settings.enabled) else "info"
    report = Report(
        snapshot=snapshot,
        suppressed=[path for skill in dropped for path in skill.tracked_as]
        if settings.enabled
        else [],
        reported=list(remarks),
        level=level,
        text="\n".join(lines),
    )
    # The terminal UI draws the entry instead: its redraw after a compaction erases notifications.
    worth_a_notice = settings.debug or level == "warning" or (news and view.host.has_ui)
    if view.host.mode != "tui" and worth_a_notice:
        return [store(report), Notify(level=level, text=report.text)]
    return [store(report)]
