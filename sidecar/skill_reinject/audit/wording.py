"""The audit's words, the same in the terminal and on the page."""

from ..core.text import printable
from .findings import CompactionFinding, Findings

PRUNER_CAVEAT = (
    "A pruner's cuts leave no trace in a session file, so requests that one cut are not counted."
)
COLUMNS = ("#", "tokens before", "summary cost", "used", "lost", "kept", "restored")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def money(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.4f}"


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


def row(number: int, found: CompactionFinding) -> list[str]:
    return [
        str(number),
        "unknown" if found.tokens_before is None else f"{found.tokens_before:,}",
        money(found.cost),
        "yes" if found.used else "no",
        *(printable(", ".join(names)) or "-" for names in (found.lost, found.kept, found.restored)),
    ]


def advice(sessions: list[Findings]) -> list[str]:
    lines = []
    if blind := sum(findings.blind_requests for findings in sessions):
        lines.append(
            f"{counted(blind, 'request')} lacked a skill in use. To restore skills in every "
            "session, run /skill-reinject global on in Pi."
        )
    unused = [
        found.cost for findings in sessions for found in findings.compactions if not found.used
    ]
    if unused:
        paid = None if None in unused else sum(filter(None, unused))
        lines.append(
            f"No request used the summary of {counted(len(unused), 'compaction')} (cost: "
            f"{money(paid)}). For print and JSON runs, set skillReinject.postponeFinalCompaction "
            "to true."
        )
    return [*lines, PRUNER_CAVEAT]
