"""How much of a file a text shows: a glance, a part, or every line."""

import re
from collections import defaultdict

from ..file_text import FileText

# A result that shows less than both of these is a glance, and no use of the file.
USE_SHARE, USE_LINES = 0.25, 60
# This much of a body, word for word, is no coincidence.
PASSAGE_LENGTH = 120
# Tools put a mark before each line, such as its number or a hash.
MAX_MARK_LENGTH = 24
_END_OF_MARK = re.compile(r"^|[\t:|→│ ]")


def has_every_line(file: FileText, text: str) -> bool:
    if file.is_in(text):
        return True
    return len(_lines_shown(file, text)) == file.body.count("\n") + 1


def is_a_whole_copy(file: FileText, copy: FileText) -> bool:
    """Whether a `read` or a skill block is still the whole file, after a filter has changed it."""
    if copy.lines == file.lines:
        return True
    # A filter may also add a notice, or put one line in place of a key that has several.
    if file.lines - copy.lines >= lines_of_a_use(file):
        return False  # It is a stub, or its middle has been cut out.
    lines = file.body.split("\n")
    not_blank = {line for line in lines if line.strip()}
    unchanged = [line for line in copy.body.split("\n") if line in not_blank]
    return unchanged[:1] == lines[:1] and unchanged[-1:] == lines[-1:]


def lines_of_a_use(file: FileText) -> float:
    """Returns how many of the file's lines a result must show to be more than a glance."""
    return min(USE_LINES, USE_SHARE * file.lines)


def shows_any_line(file: FileText, text: str) -> bool:
    return bool(_lines_shown(file, text))


def keeps_a_line(file: FileText, text: str) -> bool:
    """Whether the text has any line of the file.

    A copy that a filter has changed does, and a notice that stands in for the file does not.
    """
    return shows_any_line(file, text) or shows_any_line(FileText(file.frontmatter, "file"), text)


def is_a_use(file: FileText, output: str) -> bool:
    shown = _lines_shown(file, output)
    if len(shown) >= USE_LINES:
        return True
    lines, enough = file.body.split("\n"), USE_SHARE * len(file.body)
    if sum(len(lines[number]) + 1 for number in shown) >= enough:
        return True
    # A cut inside a long line shows text, but no whole line.
    return len(output) >= enough and passages_shown(file, output) * PASSAGE_LENGTH >= enough


def passages_shown(file: FileText, output: str) -> int:
    """Counts the body's pieces that the output has. The shell tool keeps only an output's end."""
    if len(file.body) <= PASSAGE_LENGTH:
        return int(file.is_in(output))
    starts = range(0, len(file.body) - PASSAGE_LENGTH + 1, PASSAGE_LENGTH)
    found = sum(file.body[start : start + PASSAGE_LENGTH] in output for start in starts)
    # A file that repeats itself would otherwise count one passage many times.
    return min(found, len(output) // PASSAGE_LENGTH)


def _lines_shown(file: FileText, output: str) -> set[int]:
    """Returns the numbers of the body's lines that the output has.

    A line may have a mark before it, such as its number.
    """
    lines = [line.strip() for line in file.body.split("\n")]
    # A line that the body has twice must be shown twice.
    unseen: dict[str, list[int]] = defaultdict(list)
    for number in reversed(range(len(lines))):
        unseen[lines[number]].append(number)

    shown = set()
    for line in output.split("\n"):
        for mark in _END_OF_MARK.finditer(line, 0, MAX_MARK_LENGTH):
            rest = line[mark.end() :].strip()
            if rest and unseen.get(rest):
                shown.add(unseen[rest].pop())
                break

    # A blank line matches any other, so it is counted with the line above it.
    for number, line in enumerate(lines):
        is_after_a_shown_one = number - 1 in shown if number else bool(shown)
        if not line and is_after_a_shown_one:
            shown.add(number)
    return shown
