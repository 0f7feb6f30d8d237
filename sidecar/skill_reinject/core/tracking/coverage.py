"""How much of a skill's body a tool's output shows: a glance, a part, or the whole."""

import re
from collections import defaultdict
from collections.abc import Collection

from ...fingerprint import MAX_CANDIDATES
from ..skill_format import SkillFile

# Reads that together show less than both of these are a glance.
USE_SHARE, USE_LINES = 0.25, 60
# This much of a body, word for word, is no coincidence.
PASSAGE_LENGTH = 120
MAX_ANCHOR_LENGTH = 24
_END_OF_ANCHOR = re.compile(r"^|[\t:|→│ ]")


def lines_shown(body: str, output: str) -> set[int]:
    """The numbers of the body's lines that the output has, with or without a mark before each."""
    lines = [line.strip() for line in body.split("\n")]
    unseen: dict[str, list[int]] = defaultdict(list)
    for number in reversed(range(len(lines))):
        unseen[lines[number]].append(number)
    shown = set()
    for line in output.split("\n"):
        marks = _END_OF_ANCHOR.finditer(line, 0, MAX_ANCHOR_LENGTH)
        endings = (line[mark.end() :].strip() for mark in marks)
        if known := next((ending for ending in endings if ending and unseen.get(ending)), None):
            shown.add(unseen[known].pop())
    # A blank line matches any other, so it is counted with the line above it.
    for number, line in enumerate(lines):
        if not line and number - 1 in shown:
            shown.add(number)
    return shown


def is_a_use(file: SkillFile, shown: Collection[int], output: str) -> bool:
    lines, enough = file.body.split("\n"), USE_SHARE * len(file.body)
    length = sum(len(line) + 1 for number, line in enumerate(lines) if number in shown)
    if len(shown) >= USE_LINES or length >= enough:
        return True
    # A cut inside a long line shows text, but no whole line.
    return len(output) >= enough and passages_shown(file, output) * PASSAGE_LENGTH >= enough


def passages_shown(file: SkillFile, output: str) -> int:
    """Any part counts: the shell tool keeps only the end of a long output."""
    if len(file.body) <= PASSAGE_LENGTH:
        return file.fingerprint.found_in(output)
    starts = range(0, len(file.body) - PASSAGE_LENGTH + 1, PASSAGE_LENGTH)
    found = sum(file.body[start : start + PASSAGE_LENGTH] in output for start in starts)
    return min(found, len(output) // PASSAGE_LENGTH)


def is_whole_with_anchors(body: str, output: str) -> bool:
    """Each line of the body ends a line of the output, in order and with none between."""
    wanted = [line.rstrip() for line in body.split("\n")]
    given = [line.rstrip() for line in output.split("\n")]
    starts = [n for n in range(len(given) - len(wanted) + 1) if given[n].endswith(wanted[0])]
    return any(
        all(map(str.endswith, given[start : start + len(wanted)], wanted))
        for start in starts[:MAX_CANDIDATES]
    )
