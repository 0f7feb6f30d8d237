"""The audit's words, the same in the terminal, in Pi and on the page."""

from ..core.text import counted
from .findings import CompactionFinding, Findings
from .survey import Survey
from .totals import Totals

PRUNER_CAVEAT = (
    "A pruner's cuts leave no trace in a session file, so requests that one cut are not counted."
)
SKILL_COLUMNS = ("skill", "tokens", "times lost", "blind", "to restore")
SKILL_KEY = "Blind: requests made without the skill. ~ marks an estimate."


def money(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.4f}" if amount < 10 else f"${amount:,.2f}"


def headline(totals: Totals) -> list[str]:
    share = f" ({totals.blind_requests / totals.requests:.0%})" if totals.blind_requests else ""
    return [
        f"In all: {counted(totals.sessions, 'session')}, {counted(totals.requests, 'request')}, "
        f"{counted(totals.compactions, 'compaction')}, {money(totals.cost)}.",
        f"{counted(totals.blind_requests, 'request')}{share} lacked a skill in use.",
    ]


def skill_rows(totals: Totals) -> list[list[str]]:
    return [
        [
            name,
            f"~{skill.tokens:,}",
            f"{skill.times_lost:,}",
            f"{skill.blind_requests:,}",
            "~" * (skill.restore_cost is not None) + money(skill.restore_cost),
        ]
        for name, skill in totals.worst_first()
    ]


def requests(findings: Findings) -> str:
    return (
        f"{counted(findings.requests, 'request')}, {findings.blind_requests:,} without a skill "
        f"in use; {counted(len(findings.compactions), 'compaction')}"
    )


def cost(findings: Findings) -> str:
    parts = [
        f"{name} {money(part.amount)}"
        + (f" (at least {money(part.recorded)})" if part.amount is None and part.recorded else "")
        for name, part in findings.spending.items()
    ]
    return f"{' + '.join(parts)} = {money(findings.total)} as Pi counts it"


def compaction(found: CompactionFinding) -> str:
    size = "an unknown size" if found.tokens_before is None else f"{found.tokens_before:,} tokens"
    facts = [f"at {size}, summary {money(found.cost)}{'' if found.used else ', never used'}"]
    groups = {"lost": found.lost, "kept": found.kept, "finished": found.finished}
    facts += [f"{word} {', '.join(names)}" for word, names in groups.items() if names]
    if found.restored:
        facts.append(
            f"restored {'all' if found.restored == found.lost else ', '.join(found.restored)}"
        )
    return "; ".join(facts)


def notes(survey: Survey) -> list[str]:
    """The advice comes last."""
    lines = [PRUNER_CAVEAT]
    if survey.passed_over:
        lines.append(f"Passed over {counted(survey.passed_over, 'file')} with no session header.")
    compactions = (found for findings in survey.sessions for found in findings.compactions)
    if unused := [found.cost for found in compactions if found.counted and not found.used]:
        paid = None if None in unused else sum(filter(None, unused))
        lines.append(
            f"No request used the summary of {counted(len(unused), 'compaction')} (cost: "
            f"{money(paid)}). For print and JSON runs, set skillReinject.postponeFinalCompaction "
            "to true."
        )
    return [*lines, advice(survey.totals)]


def advice(totals: Totals) -> str:
    if not totals.blind_requests:
        if totals.restores:
            return f"Leave it on: it put a skill back {counted(totals.restores, 'time')}."
        return "Do not bother: no request lacked a skill, so restoring would have changed nothing."
    lacked = f"{counted(totals.blind_requests, 'request')} lacked a skill in use."
    if (extra := totals.restore_cost) is None:
        price = "What restoring would have cost is unknown, as Pi recorded no prices for them."
    else:
        share = f", or {extra / totals.cost:.1%} more" if totals.cost else ""
        price = f"Restoring would have cost about {money(extra)}{share} (an estimate)."
    return f"Switch it on, with /skill-reinject global on in Pi: {lacked} {price}"
