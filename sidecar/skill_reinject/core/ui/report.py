"""Tell the user the outcome of a compaction (SPEC.md, "What the user is told")."""

from ...protocol import Effect, Notify
from ...stored import Level, Report, Snapshot
from ..restoring.delivery import Outcome, store
from ..restoring.view import SessionView
from ..text import printable
from ..tracking.skill import Skill, how_many
from .remarks import Remark, about_compaction, about_plan, restoring
from .wording import COMMAND, NAME, names, say, snapshot


def tell(view: SessionView, outcome: Outcome) -> list[Effect]:
    """Report the last compaction if nothing has yet; otherwise say only what is new."""
    ledger = view.ledger
    if ledger.compaction and not ledger.report:
        return _report(view, outcome)
    new = about_plan(outcome.plan, ledger.reported) if outcome.restore else []
    return [say(" ".join(remark.text for remark in new), _level(new))] if new else []


def _report(view: SessionView, outcome: Outcome) -> list[Effect]:
    settings = view.settings
    lost = [skill for skill in view.those("lost") if skill.trusted]
    lost = [skill for skill in lost if not view.is_yet_to_load(skill)]
    dropped = list(outcome.held) if settings.enabled else lost
    new = about_compaction(view, outcome.plan)
    facts = _snapshot(view, outcome, dropped)
    lines = _headlines(view, outcome, dropped)
    if new:
        lines.append(" ".join(remark.text for remark in new))
    text = f"{NAME}: " + "\n".join(map(printable, lines)) if lines else ""
    if settings.debug:
        text = f"{text}\n{snapshot(facts)}".lstrip()
    report = Report(
        snapshot=facts,
        suppressed=[path for s in dropped for path in s.tracked_as] if settings.enabled else [],
        reported=[key for remark in new for key in remark.keys],
        level="warning" if dropped and settings.enabled else _level(new),
        text=text,
    )
    # The terminal UI draws the entry instead: its redraw after a compaction erases notifications.
    has_news = bool(new or dropped or _just_finished(view)) and view.host.has_ui
    if view.host.mode != "tui" and (settings.debug or report.level == "warning" or has_news):
        return [store(report), Notify(level=report.level, text=report.text)]
    return [store(report)]


def _headlines(view: SessionView, outcome: Outcome, dropped: list[Skill]) -> list[str]:
    plan, lines = outcome.plan, []
    if dropped:
        lines += _dropped(view, dropped)
    if plan.restored:
        lines.append(restoring(plan, waiting=not outcome.restore))
    elif plan.omitted:
        lines.append(f"restored none of {len(plan.omitted)}.")
    elif view.settings.enabled and not dropped and (kept := view.those("in context")):
        lines.append(f"nothing to restore; still in the context: {names(kept)}.")
    if finished := _just_finished(view):
        lines.append(f"{len(finished)} finished, and only named: {names(finished)}.")
    return lines


def _just_finished(view: SessionView) -> list[Skill]:
    return [s for s in view.those("finished") if s.latest.location in view.ledger.just_finished]


def _dropped(view: SessionView, skills: list[Skill]) -> list[str]:
    gone = f"the model no longer has {how_many(skills)}"
    if not view.settings.enabled:
        return [f"restoring is off, so {gone}: {names(skills)}.", f"To restore: {COMMAND} on"]
    return [
        f"after /compact, {gone}: {names(skills)}.",
        f"To restore now: {COMMAND} now. Always: {COMMAND} manual on",
    ]


def _snapshot(view: SessionView, outcome: Outcome, dropped: list[Skill]) -> Snapshot:
    plan, cause = outcome.plan, outcome.cause
    return Snapshot(
        reason=cause.reason,
        compaction_source=cause.source,
        source_inferred=cause.inferred,
        delivery_branch=outcome.delivery,
        is_idle=cause.is_idle,
        tracked=[skill.name for skill in view.skills],
        kept=[skill.name for skill in view.skills if view.is_present(skill)],
        restored=[item.skill.name for item in plan.restored],
        left_out=[s.name for s in (*(item.skill for item in plan.omitted), *dropped)],
        finished=[skill.name for skill in view.those("finished")],
    )


def _level(new: list[Remark]) -> Level:
    return "warning" if any(remark.warns for remark in new) else "info"
