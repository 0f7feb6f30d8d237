"""The audit's words, the same in the terminal, in Pi and on the page."""

from ..core.text import counted
from .findings import Cause, CompactionFinding, Findings
from .survey import Survey
from .totals import Totals

PRUNER_CAVEAT = (
    "A pruner's cuts leave no trace in a session file, so requests that one cut are not counted."
)
SKILL_COLUMNS = ("skill", "tokens", "times lost", "requests", "reloaded", "to restore")
SKILL_KEY = "Requests: those made without the skill. ~ marks an estimate."
# Only while restoring is on does a session record which skills are finished.
_WITHOUT_VERDICTS: tuple[Cause, ...] = ("not running", "off")
_SWITCH_IT_ON = "Switch it on, with /skill-reinject global on in Pi."
_ADVICE: dict[Cause, tuple[str, str]] = {
    "not running": ("the extension was not running", _SWITCH_IT_ON),
    "off": ("restoring was off", _SWITCH_IT_ON),
    "/compact": (
        "your own /compact had removed it",
        "To restore after /compact too, run /skill-reinject manual on, or pin the skill.",
    ),
    "no room": (
        "there was no room for it",
        "/skill-reinject list says what limits the budget. Raise that, or forget finished skills.",
    ),
    "not delivered": (
        "the restore was not delivered",
        "Another extension rebuilt the request, or the sidecar was down. "
        "Run /skill-reinject doctor.",
    ),
    "file": (
        "its file was missing, unreadable or not registered",
        "Fix the file, or run /skill-reinject forget with its name.",
    ),
    "excluded": ("it was excluded", "If that was not meant, pin the skill."),
}


def money(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.4f}" if amount < 10 else f"${amount:,.2f}"


def headline(totals: Totals) -> list[str]:
    share = f" ({totals.blind_requests / totals.requests:.0%})" if totals.blind_requests else ""
    lines = [
        f"In all: {counted(totals.sessions, 'session')}, {counted(totals.requests, 'request')}, "
        f"{counted(totals.compactions, 'compaction')}, {money(totals.cost)}.",
        f"{counted(totals.blind_requests, 'request')}{share} lacked a skill loaded earlier.",
    ]
    if any(totals.blind_by_cause[cause] for cause in _WITHOUT_VERDICTS):
        lines.append(
            "That is the most that it can be: some of those skills may have been finished."
        )
    if totals.blind_requests or totals.reloads:
        lines.append(f"A lost skill was loaded again {counted(totals.reloads, 'time')}.")
    return lines


def skill_rows(totals: Totals) -> list[list[str]]:
    return [
        [
            name,
            f"~{skill.tokens:,}",
            f"{skill.times_lost:,}",
            f"{skill.blind_requests:,}",
            f"{skill.reloads:,}",
            "~" * (skill.restore_cost is not None) + money(skill.restore_cost),
        ]
        for name, skill in totals.worst_first()
    ]


def requests(findings: Findings) -> str:
    return (
        f"{counted(findings.requests, 'request')}, {findings.blind_requests:,} without a skill "
        f"loaded earlier; {counted(len(findings.compactions), 'compaction')}"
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
    return caveats(survey) + advice(survey.totals)


def caveats(survey: Survey) -> list[str]:
    lines = [PRUNER_CAVEAT]
    if survey.passed_over:
        lines.append(f"Skipped {counted(survey.passed_over, 'file')} with no session header.")
    compactions = (found for findings in survey.sessions for found in findings.compactions)
    if unused := [found.cost for found in compactions if found.counted and not found.used]:
        paid = None if None in unused else sum(filter(None, unused))
        lines.append(
            f"No request used the summary of {counted(len(unused), 'compaction')} (cost: "
            f"{money(paid)}). For print and JSON runs, set skillReinject.postponeFinalCompaction "
            "to true."
        )
    return lines


def advice(totals: Totals) -> list[str]:
    """A line for each cause, the most common first, and then the price."""
    if not totals.blind_requests:
        if totals.restores:
            return [f"Leave it on: it put a skill back {counted(totals.restores, 'time')}."]
        return ["Do not bother: no request lacked a skill, so restoring would change nothing."]
    lines = []
    for cause, count in totals.blind_by_cause.most_common():
        why, remedy = _ADVICE[cause]
        lines.append(f"{counted(count, 'request')} lacked a skill because {why}. {remedy}")
    return [*lines, _price(totals)]


def _price(totals: Totals) -> str:
    if (extra := totals.restore_cost) is None:
        return "What restoring would have cost is unknown, as Pi recorded no prices for them."
    share = f", or {extra / totals.cost:.1%} more" if totals.cost else ""
    return f"Restoring would have cost about {money(extra)}{share} (an estimate)."
