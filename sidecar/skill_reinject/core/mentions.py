"""Find the paths that a text mentions: a skill's documents, or a system prompt's skills."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import islice
from urllib.parse import unquote

from .paths import DOCUMENT_ENDINGS, SKILL_FILE, absolute, folder_of, last_part

MAX_PATH_LENGTH = 300
MAX_WORDS = 6
MAX_MENTIONS = 2_000
_ENDINGS = "|".join(map(re.escape, DOCUMENT_ENDINGS))
DOCUMENT_END = re.compile(rf"(?:{_ENDINGS})(?![a-z0-9])", re.IGNORECASE)
_SKILL_END = re.compile(rf"[/\\]{re.escape(SKILL_FILE)}\b")
_BEFORE_A_PATH = re.compile(r"""[\n<>"`\[\]|*]""")
# Chinese and Japanese put no space before a path.
_BETWEEN_WORDS = re.compile(r"[\s('=:,]|(?<=[\u2010-\uffff])(?=[!-~])")
# Authors write the skill's own folder as {baseDir}, ${SKILL_DIR} and the like.
_OWN_FOLDER = re.compile(r"^(?:\$?\{[\w-]+\}|\$\w+)/")


def documents_named_in(text: str) -> list[str]:
    """Each spelling that may be the path of a Markdown or text file."""
    spellings = (unquote(_OWN_FOLDER.sub("", path)) for path in _paths(text, DOCUMENT_END))
    return list(dict.fromkeys(spellings))


def places_of(spelling: str, skill: str, named_in: str, home: str) -> list[str]:
    """Where a document may be that the file `named_in`, of this skill, spells like this."""
    folder = folder_of(skill)
    readings = [(spelling, folder), (spelling, folder_of(named_in))]
    # A path may be written from further up, as in skills/<this skill>/references/memo.md.
    _, own_folder, inside = f"/{spelling}".partition(f"/{last_part(folder)}/")
    if own_folder:
        readings.append((inside, folder))
    return list(dict.fromkeys(absolute(path, base, home) for path, base in readings))


def skill_files_named_in(text: str) -> list[str]:
    return list(dict.fromkeys(map(unescape, _paths(text, _SKILL_END))))


def _paths(text: str, ending: re.Pattern[str]) -> Iterator[str]:
    """A path may hold spaces, so its start is in doubt. The disk tells which reading is right."""
    for end in islice(ending.finditer(text), MAX_MENTIONS):
        before = text[max(0, end.start() - MAX_PATH_LENGTH) : end.end()]
        phrase = _BEFORE_A_PATH.split(before)[-1]
        starts = [0, *(gap.end() for gap in _BETWEEN_WORDS.finditer(phrase))]
        yield from (phrase[start:] for start in starts[-MAX_WORDS:])
