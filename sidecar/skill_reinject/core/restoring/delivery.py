"""When and how lost skills go back (SPEC.md, "Delivery")."""

from typing import Literal, NamedTuple

from ...protocol import Append, CancelCompaction, Compaction, Effect, Notify, Outgoing, Send
from ...stored import Delivery, Level, Report, RestoreMessage, Snapshot, Stored
from ..ui import wording
from .message import compose
from .plan import Plan, make_plan
from .view import SessionView


class Cause(NamedTuple):
    reason: str
    source: Literal["auto", "manual"]
    inferred: bool
    is_idle: bool | None


# A compaction found in the branch, for which no event came.
UNANNOUNCED = Cause("unannounced", "auto", inferred=True, is_idle=None)


def store(entry: Stored) -> Append:
    return Append(custom_type=entry.custom_type, data=entry.model_dump(mode="json"))


def send(message: RestoreMessage, how: Literal["steer", "append", "after_run"]) -> Send:
    details = message.details.model_dump(mode="json")
    return Send(how=how, message=Outgoing(parts=message.parts, details=details))


def has_auto_compact(view: SessionView) -> bool:
    commands = (name.partition(":")[0] for name in view.host.commands)
    return view.settings.integration != "off" and "auto-compact" in commands


def before_compaction(view: SessionView, event: Compaction) -> list[Effect]:
    call = view.call
    is_final = call.phase == "ended" and not (event.will_retry or call.queued)
    postpone = view.settings.postpone_final_compaction and not view.host.has_ui
    return [CancelCompaction()] if postpone and is_final and event.reason != "manual" else []


def after_compaction(view: SessionView, event: Compaction) -> list[Effect]:
    cause = _cause(view, event)
    branch = _branch(view, event, cause)
    plan = make_plan(view, [] if branch == "skip" else view.those("pending"))
    effects = _tell(view, plan, branch, cause)
    if branch in ("steer", "immediate"):
        effects.append(send(compose(view, plan), "steer" if branch == "steer" else "append"))
    return effects


def before_prompt(view: SessionView) -> list[Effect]:
    """The context ends with the prompt here, so a skill that the prompt loads is not pending."""
    pending = view.those("pending")
    plan = make_plan(view, pending)
    effects = _tell(view, plan, "defer" if pending else "skip", UNANNOUNCED, delivered=True)
    return [*effects, send(compose(view, plan), "append")] if pending else effects


def before_request(view: SessionView) -> list[Effect]:
    if not view.settings.guard:
        return []
    pending = view.those("pending")
    plan = make_plan(view, pending)
    effects = _tell(view, plan, "guard" if pending else "skip", UNANNOUNCED)
    if pending:
        copy = compose(view, plan)
        view.request.add(copy, view.guarded)
        effects.append(store(copy))
    return [*effects, *view.request.mending()]


def _cause(view: SessionView, event: Compaction) -> Cause:
    if event.reason != "manual":
        return Cause(event.reason, "auto", False, event.is_idle)
    # Pi gives the same reason for /compact and for an extension's ctx.compact().
    suspect = event.from_extension or any("compact" in c.lower() for c in view.host.commands)
    inferred = suspect and view.settings.integration != "off"
    return Cause(event.reason, "auto" if inferred else "manual", inferred, event.is_idle)


def _branch(view: SessionView, event: Compaction, cause: Cause) -> Delivery:
    call, settings = view.call, view.settings
    if not view.those("pending"):
        return "skip"
    if cause.source == "manual" and not settings.reinject_on_manual_compaction:
        return "skip"
    # A manual compaction aborts the run first, whatever the phase seems to be.
    in_run = event.reason != "manual"
    between_turns = in_run and (call.phase == "running" or event.will_retry)
    if between_turns and not call.queued:
        return "steer"
    if between_turns or (
        in_run and (call.phase == "preparing" or (call.queued and call.phase == "ended"))
    ):
        return "guard" if settings.guard else "defer"
    return "immediate" if settings.integration == "immediate" and view.host.has_ui else "defer"


def _tell(
    view: SessionView, plan: Plan, branch: Delivery, cause: Cause, delivered: bool = False
) -> list[Effect]:
    """Report the last compaction if nothing has yet; otherwise say only what is new."""
    ledger, remarks = view.ledger, wording.remarks(plan)
    if ledger.compacted_at is not None and not ledger.report:
        return _report(view, plan, branch, cause, delivered)
    told = ledger.report.reported if ledger.report else []
    new = [remark for key, remark in remarks.items() if key not in told]
    return [wording.say(" ".join(new), "warning" if plan.omitted else "info")] if new else []


def _report(
    view: SessionView, plan: Plan, branch: Delivery, cause: Cause, delivered: bool
) -> list[Effect]:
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
