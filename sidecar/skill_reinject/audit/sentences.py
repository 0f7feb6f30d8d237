"""The audit's words, the same in the terminal, in Pi and on the page."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..core.text import counted
from ..core.ui.format import COMMAND
from ..settings import Settings
from .findings import Cause, CompactionFinding, Findings
from .survey import Survey
from .totals import Extra, Totals

PRUNER_CAVEAT = (
    "A pruner's cuts leave no trace unless the extension was running, so those are not counted."
)
SKILL_COLUMNS = ("skill", "tokens", "times lost", "lacked", "restored", "reloaded", "to restore")
SKILL_KEY = "Lacked and restored count requests. ~ marks an estimate."
# Only while restoring is on does a session record which skills are finished.
_WITHOUT_VERDICTS: tuple[Cause, ...] = ("not running", "off")


class _Advice(NamedTuple):
    why: str
    remedy: str
    # Whether today's settings have followed it already, and what to say then.
    is_followed: Callable[[Settings], bool] = lambda _: False
    instead: str = ""


_SWITCH_IT_ON = f"Switch it on, with {COMMAND} global on in Pi."
_ADVICE: dict[Cause, _Advice] = {
    "not running": _Advice(
        "the extension was not running",
        _SWITCH_IT_ON,
        lambda settings: settings.enabled,
        "It is switched on now, wherever Pi loads it.",
    ),
    "off": _Advice(
        "restoring was off", _SWITCH_IT_ON, lambda settings: settings.enabled, "It is on now."
    ),
    "/compact": _Advice(
        "your own /compact had removed it",
        f"To restore after /compact too, run {COMMAND} manual on, or pin the skill.",
        lambda settings: settings.reinject_on_manual_compaction,
        "Skills are now restored after /compact too.",
    ),
    "no room": _Advice(
        "there was no room for it",
        f"{COMMAND} list says what limits the budget. Raise that, or forget finished skills.",
    ),
    "not delivered": _Advice(
        "the restore was not delivered",
        f"Another extension rebuilt the request, or the sidecar was down. Run {COMMAND} doctor.",
    ),
    "file": _Advice(
        "its file was missing, unreadable or not registered",
        f"Fix the file, or run {COMMAND} forget with its name.",
    ),
    "excluded": _Advice("it was excluded", "If that was not meant, pin the skill."),
    "filtered": _Advice(
        "another extension can filter, and the model had not had that text",
        "The model was told to read it.",
    ),
    "lost": _Advice("it was waiting for the next prompt", f"{COMMAND} now sends it at once."),
}


def money(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.4f}" if amount < 10 else f"${amount:,.2f}"


def _price(extra: Extra) -> str:
    """In tokens, where Pi recorded no price."""
    return money(extra.cost) if extra.cost else counted(extra.tokens, "token")


def _spent(totals: Totals) -> str:
    return money(totals.cost) if totals.cost else counted(totals.tokens, "token")


def _share(part: int, totals: Totals) -> str:
    return f" ({part / totals.requests:.0%})" if part else ""


def verdict(totals: Totals) -> str:
    lacked, held = totals.blind_requests, totals.restored_requests
    is_a_bound = any(totals.blind_by_cause[cause] for cause in _WITHOUT_VERDICTS)
    count = f"{'At most ' * is_a_bound}{counted(lacked, 'request')}{_share(lacked, totals)}"
    if lacked:
        return f"{count} lacked a skill loaded earlier."
    if held:
        return "No request lacked a skill, thanks to restoring."
    return "No request lacked a skill."


def headline(totals: Totals) -> list[str]:
    lines = [
        f"In all: {counted(totals.sessions, 'session')}, {counted(totals.requests, 'request')}, "
        f"{counted(totals.compactions, 'compaction')}, {_spent(totals)}.",
        verdict(totals),
    ]
    if held := totals.restored_requests:
        lines.append(
            f"{counted(held, 'request')}{_share(held, totals)} held a skill only because it was "
            f"restored. That text cost about {_price(totals.restored)}."
        )
    if totals.blind_requests or totals.reloads:
        lines.append(f"A lost skill was loaded again {counted(totals.reloads, 'time')}.")
    return lines


def figures(totals: Totals) -> list[tuple[str, str]]:
    """For the top of the page: each value, and what it counts."""
    found = [
        (f"{totals.requests:,}", f"requests in {counted(totals.sessions, 'session')}"),
        (f"{totals.compactions:,}", "compactions"),
        (_spent(totals), "spent"),
    ]
    if totals.restored_requests:
        found.append((f"{totals.restored_requests:,}", "requests held a restored skill"))
        found.append((f"~{_price(totals.restored)}", "for the restored text"))
    if totals.blind_requests or totals.reloads:
        found.append((f"{totals.reloads:,}", "lost skills loaded again"))
    return found


def skill_rows(totals: Totals) -> list[list[str]]:
    return [
        [
            name,
            f"~{skill.tokens:,}",
            f"{skill.times_lost:,}",
            f"{skill.blind_requests:,}",
            f"{skill.restored_requests:,}",
            f"{skill.reloads:,}",
            f"~{_price(skill.to_restore)}" if skill.blind_requests else "-",
        ]
        for name, skill in totals.worst_first()
    ]


def title(findings: Findings) -> str:
    """As Pi's /resume names a session."""
    return findings.name or Path(findings.path).name


def requests(findings: Findings) -> str:
    held = findings.restored_requests
    return (
        f"{counted(findings.requests, 'request')}, {findings.blind_requests:,} without a skill "
        f"loaded earlier{f', {held:,} with one restored' if held else ''}; "
        f"{counted(len(findings.compactions), 'compaction')}"
    )


def cost(findings: Findings) -> str:
    if not findings.total:
        tokens = sum(part.tokens for part in findings.spending.values())
        return f"{counted(tokens, 'token')}; Pi recorded no price"
    parts = [
        f"{name} {money(part.amount)}"
        + (f" (at least {money(part.recorded)})" if part.amount is None and part.recorded else "")
        for name, part in findings.spending.items()
        if part.amount != 0
    ]
    return f"{' + '.join(parts)} = {money(findings.total)} as Pi counts it"


def compaction(found: CompactionFinding) -> str:
    size = "an unknown size" if found.tokens_before is None else f"{found.tokens_before:,} tokens"
    price = f", summary {money(found.cost)}" if found.cost else ""
    facts = [f"at {size}{price}{'' if found.used else ', never used'}"]
    groups = {"lost": found.lost, "kept": found.kept, "finished": found.finished}
    facts += [f"{word} {', '.join(names)}" for word, names in groups.items() if names]
    if found.restored:
        facts.append(
            f"restored {'all' if found.restored == found.lost else ', '.join(found.restored)}"
        )
    return "; ".join(facts)


def notes(survey: Survey) -> list[str]:
    return caveats(survey) + advice(survey)


def caveats(survey: Survey) -> list[str]:
    lines = [PRUNER_CAVEAT]
    if any(survey.totals.blind_by_cause[cause] for cause in _WITHOUT_VERDICTS):
        lines.append("Some of the skills that were lacking may have been finished.")
    if survey.passed_over:
        lines.append(f"Skipped {counted(survey.passed_over, 'file')} with no session header.")
    compactions = (found for findings in survey.sessions for found in findings.compactions)
    if unused := [found.cost for found in compactions if found.counted and not found.used]:
        paid = sum(filter(None, unused))
        line = f"No request used the summary of {counted(len(unused), 'compaction')}"
        line += f" (cost: {money(paid)})." if paid and None not in unused else "."
        if not survey.is_set(lambda settings: settings.postpone_final_compaction):
            line += " For print and JSON runs, set skillReinject.postponeFinalCompaction to true."
        lines.append(line)
    return lines


def advice(survey: Survey) -> list[str]:
    """A line for each cause, the most common first, and then the price."""
    totals = survey.totals
    if not totals.blind_requests:
        if totals.restores:
            return [f"Leave it on: it put a skill back {counted(totals.restores, 'time')}."]
        return ["Do not bother: no request lacked a skill, so restoring would change nothing."]
    lines = []
    for cause, count in totals.blind_by_cause.most_common():
        known = _ADVICE[cause]
        remedy = known.instead if survey.is_set(known.is_followed) else known.remedy
        lines.append(f"{counted(count, 'request')} lacked a skill because {known.why}. {remedy}")
    extra = totals.to_restore
    share = f", or {extra.cost / totals.cost:.1%} more" if extra.cost and totals.cost else ""
    return [*lines, f"Restoring would have cost about {_price(extra)}{share} (an estimate)."]
