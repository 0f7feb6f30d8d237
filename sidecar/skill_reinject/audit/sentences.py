"""The audit's words, the same in the terminal, in Pi and on the page."""

from pathlib import Path

from ..core.names import COMMAND
from ..core.restoring.decision import Loss
from ..core.restoring.rules import loss_for
from ..core.text import counted
from ..core.ui import server_text
from .findings import NOT_RUNNING, CompactionFinding, Findings
from .survey import Survey
from .totals import Extra, Totals

PRUNER_CAVEAT = (
    "A pruner's cuts leave no trace unless the extension was running, so those are not counted."
)
SKILL_KEY = (
    "Removed counts compactions. Lost counts the requests that lacked it, and restored those that "
    "held it because it was put back. ~ and the last column are estimates."
)
# Only while restoring is on does a session record which skills are finished.
_WITHOUT_VERDICTS = (NOT_RUNNING, "off")
_NOT_RUNNING = Loss(
    cause="the extension was not running",
    remedy=lambda settings: (
        "It is switched on now, wherever Pi loads it."
        if settings.enabled
        else f"Switch it on, with {COMMAND} global on in Pi."
    ),
)


def money(amount: float | None) -> str:
    """In dollars and cents."""
    if amount is None:
        return "unknown"
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def _estimate(extra: Extra) -> str:
    """In tokens, where Pi recorded no price."""
    if not extra.cost:
        return f"about {counted(extra.tokens, 'token')}"
    return "less than a cent" if extra.cost < 0.005 else f"about {money(extra.cost)}"


def _spent(totals: Totals) -> str:
    return money(totals.cost) if totals.cost else counted(totals.tokens, "token")


def _share(part: int, totals: Totals) -> str:
    return f" ({part / totals.requests:.0%})" if part else ""


def verdict(totals: Totals) -> str:
    lacked, held = totals.blind_requests, totals.restored_requests
    is_a_bound = any(totals.blind_by_cause[cause] for cause in _WITHOUT_VERDICTS)
    sentence = (
        f"{counted(lacked, 'request')}{_share(lacked, totals)} lacked a skill loaded earlier."
    )
    if totals.dropping:
        unknown = "A server dropped old messages, so it is not known what the model lacked."
        return f"{unknown} As Pi sent them, {sentence}" if lacked else unknown
    if lacked:
        return f"At most {sentence}" if is_a_bound else sentence
    if held:
        return "No request lacked a skill, thanks to restoring."
    return "No request lacked a skill."


def headline(totals: Totals) -> list[str]:
    lines = [
        verdict(totals),
        f"In all: {counted(totals.sessions, 'session')}, {counted(totals.requests, 'request')}, "
        f"{counted(totals.compactions, 'compaction')}, {_spent(totals)}.",
    ]
    if held := totals.restored_requests:
        lines.append(
            f"{counted(held, 'request')}{_share(held, totals)} held a skill only because it was "
            f"restored. That text cost {_estimate(totals.restored)}."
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
        restored = totals.restored
        price = money(restored.cost) if restored.cost else counted(restored.tokens, "token")
        found.append((price, "spent on text that was restored (an estimate)"))
    if totals.blind_requests or totals.reloads:
        found.append((f"{totals.reloads:,}", "lost skills loaded again"))
    return found


def skill_table(totals: Totals) -> list[list[str]]:
    """The headings, and then a row for each skill. It is empty if none was ever removed."""
    # A column has one unit, so one skill without a price puts all of them in tokens.
    lacked = [skill for skill in totals.skills.values() if skill.blind_requests]
    is_priced = all(skill.to_restore.cost for skill in lacked)
    rows = []
    for name, skill in totals.worst_first():
        extra = skill.to_restore
        to_restore = money(extra.cost) if is_priced else f"{extra.tokens:,}"
        counts = (skill.times_removed, skill.blind_requests, skill.restored_requests, skill.reloads)
        rows.append(
            [
                name,
                f"~{skill.tokens:,}",
                *(f"{count:,}" for count in counts),
                to_restore if skill.blind_requests else "-",
            ]
        )
    last = "to restore" if is_priced else "tokens to add"
    headings = ["skill or file", "tokens", "removed", "lost", "restored", "reloaded", last]
    return [headings, *rows] if rows else []


def title(findings: Findings) -> str:
    """As Pi's /resume names a session."""
    return findings.name or Path(findings.path).name


def requests(findings: Findings) -> str:
    text = counted(findings.requests, "request")
    text += f", {findings.blind_requests:,} without a skill loaded earlier"
    if findings.restored_requests:
        text += f", {findings.restored_requests:,} with a restored skill"
    text += f"; {counted(len(findings.compactions), 'compaction')}"
    return f"{text}; the server dropped old messages" if findings.dropping else text


def cost(findings: Findings) -> str:
    if not findings.total:
        tokens = sum(part.tokens for part in findings.spending.values())
        return f"{counted(tokens, 'token')}; Pi recorded no price"
    parts = []
    for name, part in findings.spending.items():
        if part.amount is None and part.recorded:
            parts.append(f"{name} unknown (at least {money(part.recorded)})")
        elif part.amount != 0:
            parts.append(f"{name} {money(part.amount)}")
    return f"{' + '.join(parts)} = {money(findings.total)} as Pi counts it"


def compaction(found: CompactionFinding) -> str:
    size = "an unknown size" if found.tokens_before is None else f"{found.tokens_before:,} tokens"
    price = f", summary {money(found.cost)}" if found.cost else ""
    return f"at {size}{price}{'' if found.used else ', never used'}"


def outcome(found: CompactionFinding) -> str:
    """Says what became of the skills at a compaction. A skill that was restored is not lost."""
    groups = {
        "lost": found.lost,
        "restored": found.restored,
        "removed": [name for name in found.removed if name not in (*found.lost, *found.restored)],
        "kept": found.kept,
        "finished": found.finished,
    }
    return "; ".join(f"{word} {', '.join(names)}" for word, names in groups.items() if names)


def damage(survey: Survey) -> list[str]:
    """Names each session of which a part could not be read."""
    return [f"{title(each)}: {note}." for each in survey.sessions for note in each.notes]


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
        is_cost_known = paid > 0 and None not in unused
        line += f" (cost: {money(paid)})." if is_cost_known else "."
        if not survey.is_set(lambda settings: settings.postpone_final_compaction):
            line += " For print and JSON runs, set skillReinject.postponeFinalCompaction to true."
        lines.append(line)
    return lines


def advice(survey: Survey) -> list[str]:
    servers = [server_text.dropping(*server) for server in survey.totals.dropping.items()]
    if servers and not survey.totals.blind_requests:
        return servers
    return servers + _about_restoring(survey)


def _about_restoring(survey: Survey) -> list[str]:
    """A line for each cause, the most common first, and then the price."""
    totals = survey.totals
    if not totals.blind_requests:
        if totals.restores:
            return [
                f"Leave it on: it put a skill or a file back {counted(totals.restores, 'time')}."
            ]
        return ["Do not bother: no request lacked a skill, so restoring would change nothing."]
    lines = []
    for cause, count in totals.blind_by_cause.most_common():
        lacked = f"{counted(count, 'request')} lacked a skill or a file"
        loss = _NOT_RUNNING if cause == NOT_RUNNING else loss_for(cause)
        if not loss:
            lines.append(f'{lacked} for a reason of a later release, "{cause}".')
            continue
        # The projects of the sessions can have settings of their own.
        remedies = sorted({loss.remedy(settings) for settings in survey.settings})
        lines.append(f"{lacked} because {loss.cause}. {' In other projects: '.join(remedies)}")
    extra = totals.to_restore
    share = f", or {extra.cost / totals.cost:.1%} more" if extra.cost and totals.cost else ""
    return [*lines, f"To restore what was lacking would have cost {_estimate(extra)}{share}."]
