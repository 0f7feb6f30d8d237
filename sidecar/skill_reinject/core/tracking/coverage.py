"""How much of a file a text shows: a glance, a part, or the whole."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection

from ...fingerprint import MAX_CANDIDATES
from ..skill_format import SkillFile

# Reads that together show less than both of these are a glance.
USE_SHARE, USE_LINES = 0.25, 60
# This much of a body, word for word, is no coincidence.
PASSAGE_LENGTH = 120
MAX_ANCHOR_LENGTH = 24
# A text with this share of a file's words is the whole of it, reworded.
REWORDED_SHARE = 0.75
_WORD = re.compile(r"\w+")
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


def share_of_words(body: str, text: str) -> float:
    """A filter may leave no line as it was, but it leaves most of the words."""
    wanted = Counter(_WORD.findall(body))
    return (wanted & Counter(_WORD.findall(text))).total() / (wanted.total() or 1)


def is_a_stub(body: str, text: str) -> bool:
    """Whether a filter left no more of the body than a glance shows."""
    share = share_of_words(body, text)
    return share < USE_SHARE and share * body.count("\n") < USE_LINES


def has_every_line(body: str, text: str) -> bool:
    return len(lines_shown(body, text)) > body.count("\n")


def passage_like(body: str, text: str) -> str:
    """The part of the text that stands for the body, without what a command printed around it."""
    vocabulary, own = set(_WORD.findall(body)), body.split("\n")
    lines = text.split("\n")

    def resembles(line: str) -> bool:
        words = _WORD.findall(line)
        return 2 * sum(word in vocabulary for word in words) > len(words)

    alike = [number for number, line in enumerate(lines) if resembles(line)]
    if not alike:
        return ""
    start = lines.index(own[0]) if own[0] in lines else alike[0]
    ends = [number for number, line in enumerate(lines) if line == own[-1] and number >= start]
    return "\n".join(lines[start : (ends or alike)[-1] + 1])
