"""The status and the list: what `/skill-reinject` shows without changing anything."""

from datetime import datetime
from textwrap import fill

from ..budget import Budget
from ..machine import Unreadable
from ..restoring.delivery import has_auto_compact
from ..restoring.view import SessionView
from ..text import WIDTH, aligned, clipped, printable, tokens
from ..tracking.skill import Skill
from .budget_wording import explain
from .wording import NAME, names

VIA_WIDTH = 9
NOTHING_TRACKED = "no skills are tracked. Load one with /skill:name."


def status(view: SessionView) -> str:
    settings, layers = view.settings, view.configuration.layers
    delivery = f"{settings.integration}, guard {'on' if settings.guard else 'off'}"
    if has_auto_compact(view):
        delivery += ", auto-compact detected"
    pending = _counted(view.those("pending"))
    if lost := view.those("lost", "left out"):
        pending += f"; out of context and not pending: {names(lost)}"
    if undelivered := list(filter(view.is_undelivered, view.skills)):
        pending += f"; taken out of the request by another extension: {names(undelivered)}"
    if finished := view.those("finished"):
        pending += f"; finished: {names(finished)}"
    lines = [
        f"enabled: {'on' if settings.enabled else 'off'} ({layers['enabled']})",
        f"tracked: {_counted(view.skills)}",
        f"pending: {pending}",
        f"last compaction: {_last_compaction(view)}",
        f"delivery: {delivery}",
    ]
    return "\n".join([NAME, *(f"  {printable(line)}" for line in lines)])


def table(view: SessionView) -> str:
    """Without paths, which would wreck the columns. A name is never cut, since it must be typed."""
    rows = [["skill", "loaded by", "tokens", "state"]]
    rows += [
        [
            printable(f"  {skill.name.partition('/')[2]}" if skill.owners else skill.name),
            clipped(printable(skill.latest.via), VIA_WIDTH),
            f"{skill.text.tokens:,}" if skill.text else "-",
            state(view, skill),
        ]
        for skill in _with_references_under_their_skills(view.skills)
    ]
    return "\n".join([*aligned(rows, right=[2]), _total(view)])


def _with_references_under_their_skills(items: list[Skill]) -> list[Skill]:
    places = {item.location: number for number, item in enumerate(items)}
    return sorted(items, key=lambda item: places[(*item.owners, item)[0].location])


def _total(view: SessionView) -> str:
    size = sum(skill.text.tokens for skill in view.skills if skill.text and not skill.obstacle)
    budget = typical_budget(view)
    total = f"total: {size:,} tokens in use, of a budget of about {budget.skills:,}"
    return f"{total}\n{fill(explain(budget, view.limits), WIDTH)}"


def typical_budget(view: SessionView) -> Budget:
    """As it would be just after a compaction, which is when it matters."""
    after_compaction = tokens(view.request.fixed_bytes) + view.limits.compaction.keep_recent_tokens
    kept = min(view.request.tokens - view.request.restored_tokens, after_compaction)
    return view.limits.budget(kept, spent=0, wording=0, just_compacted=True)


def state(view: SessionView, skill: Skill) -> str:
    standing = view.standing(skill)
    words: list[str] = ["not delivered" if view.is_undelivered(skill) else standing]
    if view.is_yet_to_load(skill):
        words = ["added with the next prompt" if standing == "pending" else "not loaded yet"]
    if isinstance(skill.file, Unreadable):
        trouble = "missing" if skill.file.missing else "unreadable"
        words = (
            [standing, trouble] if standing in ("in context", "excluded", "finished") else [trouble]
        )
    elif skill.obstacle in ("unverified", "user-only"):
        words.append("only read")
    elif skill.changed:
        words.append("changed")
    return ", ".join([*words, "pinned"] if skill.pinned else words)


def _counted(skills: list[Skill]) -> str:
    return f"{len(skills)} ({names(skills)})" if skills else "0"


def _last_compaction(view: SessionView) -> str:
    ledger = view.ledger
    if ledger.compaction is None:
        return "none"
    try:
        when = f"{datetime.fromisoformat(ledger.compaction.timestamp):%Y-%m-%d %H:%M} UTC"
    except ValueError:
        when = "an unknown time"
    if not ledger.report:
        return f"unknown source, at {when}, not reported yet"
    facts = ledger.report.snapshot
    groups = {"restored": facts.restored, "kept": facts.kept, "left out": facts.left_out}
    outcome = [f"{word} {', '.join(group)}" for word, group in groups.items() if group]
    return f"{facts.compaction_source}, at {when}, {'; '.join([facts.delivery_branch, *outcome])}"
