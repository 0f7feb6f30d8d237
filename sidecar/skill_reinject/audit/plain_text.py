"""The audit as lines of at most 80 columns, for a terminal and for Pi."""

from collections.abc import Iterator
from pathlib import Path

from ..core.text import WIDTH, aligned, columns, counted, printable
from . import sentences
from .findings import Findings
from .survey import Survey


def render(survey: Survey, shown: list[Findings] | None, hint: str) -> list[str]:
    """Returns the answer, the table and the advice, and then the details of the `shown` sessions.

    If `shown` is None, the `hint` says how to get those details.
    """
    lines = [row for line in sentences.headline(survey.totals) for row in _wrapped(line)]
    if rows := sentences.skill_table(survey.totals):
        cells = [list(map(printable, row)) for row in rows]
        lines += ["", *aligned(cells, right=range(1, len(rows[0]))), *_wrapped(sentences.SKILL_KEY)]
    notes = [*sentences.advice(survey), *sentences.caveats(survey), *sentences.damage(survey)]
    if shown is None and survey.totals.compactions:
        notes.append(hint)
    lines += ["", *(row for note in notes for row in _wrapped(note))]
    for findings in shown or ():
        lines += ["", *_session(findings)]
    if shown is not None and (hidden := len(survey.sessions) - len(shown)):
        others = counted(hidden, "other session")
        lines += ["", f"{others} had nothing to restore. --every-session lists them too."]
    return lines


def _session(findings: Findings) -> Iterator[str]:
    path = Path(findings.path)
    yield from _wrapped(sentences.title(findings))
    if findings.name:
        yield f"  {printable(path.name)}"
    for fact in (sentences.requests(findings), sentences.cost(findings)):
        yield from _wrapped(fact, "  ", "    ")
    # A fork repeats its parent's compactions, and those are listed under the parent.
    own = [(number, found) for number, found in enumerate(findings.compactions, 1) if found.counted]
    if others := len(findings.compactions) - len(own):
        yield f"  {counted(others, 'compaction')} from before a fork or --since left out"
    last_outcome = None
    for number, found in own:
        outcome = sentences.outcome(found)
        words = "the same" if outcome and outcome == last_outcome else outcome
        facts = "; ".join(filter(None, [sentences.compaction(found), words]))
        yield from _wrapped(facts, f"{number:>4}. ", " " * 6)
        last_outcome = outcome


def _wrapped(text: str, first_indent: str = "", indent: str = "") -> Iterator[str]:
    """Between words only. textwrap would count a wide character as one column."""
    first, *words = printable(text).split(" ")
    line = first_indent + first
    for word in words:
        if columns(f"{line} {word}") > WIDTH:
            yield line
            line = indent + word
        else:
            line += f" {word}"
    yield line
