"""The audit as lines of at most 80 columns, for a terminal and for Pi."""

from collections.abc import Iterator
from pathlib import Path

from ..core.text import WIDTH, aligned, columns, counted, printable
from . import sentences
from .findings import Findings
from .survey import Survey


def render(survey: Survey, shown: list[Findings]) -> list[str]:
    lines = [row for line in sentences.headline(survey.totals) for row in _wrapped(line)]
    if rows := sentences.skill_table(survey.totals):
        cells = [list(map(printable, row)) for row in rows]
        lines += ["", *aligned(cells, right=range(1, len(rows[0]))), sentences.SKILL_KEY]
    for findings in shown:
        lines += ["", *_session(findings)]
    lines.append("")
    if hidden := len(survey.sessions) - len(shown):
        lines.append(f"{counted(hidden, 'session')} lost nothing. --every-session lists them too.")
    return lines + [row for note in sentences.notes(survey) for row in _wrapped(note)]


def _session(findings: Findings) -> Iterator[str]:
    path = Path(findings.path)
    yield from _wrapped(sentences.title(findings))
    if findings.name:
        yield f"  {printable(path.name)}"
    for fact in (sentences.requests(findings), sentences.cost(findings), *findings.notes):
        yield from _wrapped(fact, "  ", "    ")
    for number, found in enumerate(findings.compactions, 1):
        yield from _wrapped(sentences.compaction(found), f"{number:>4}. ", " " * 6)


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
