"""Whether a text mentions a name or a path. A skill's text is given in lower case."""

import re
from collections.abc import Iterable
from html import unescape
from itertools import islice

from .paths import MARKDOWN_ENDINGS, SKILL_FILE

MAX_PATH_LENGTH = 300
# A path may hold spaces, so up to this many words may belong to it.
MAX_WORDS = 6
MAX_MENTIONS = 2_000
# Chinese and Japanese put no space around a name, so their letters end one.
_LETTER = r"[^\W\u2e80-\uffff]"
_NO_MORE = rf"(?!{_LETTER}|-{_LETTER})"
# What may lead a path: nothing, a variable such as ${ROOT}/ or <root>/, home, or steps such as ../
_START = re.compile(
    rf"(?<!{_LETTER})(?<![./-])((?:(?:\$\w+|\$?\{{+[\w-]+\}}+|<[\w -]+>|%\w+%|~)?/)?(?:\.\.?/)*)\Z"
)
_MARKDOWN_END = re.compile(
    rf"(?:{'|'.join(map(re.escape, MARKDOWN_ENDINGS))})(?![a-z0-9])", re.IGNORECASE
)
_SKILL_END = re.compile(rf"[/\\]{re.escape(SKILL_FILE)}\b")
# It looks ahead, so that a second command with no space before it is found too.
_SKILL_COMMAND = re.compile(r"/skill:(?=(\S{1,128}))")
_MORE_OF_A_NAME = re.compile(rf"[-.:]?{_LETTER}")
_BEFORE_A_PATH = re.compile(r"""[\n<>"`\[\]|*]""")
_BETWEEN_WORDS = re.compile(r"[\s('=:,]|(?<=[\u2010-\uffff])(?=[!-~])")


def has_word(text: str, word: str) -> bool:
    word = word.lower()
    if not word or word not in text:
        return False
    return bool(re.search(rf"(?<!{_LETTER})(?<!{_LETTER}-){re.escape(word)}{_NO_MORE}", text))


def names_file(text: str, inside: str) -> bool:
    """Whether it has the stem of a file in a skill's folder, or the subfolder that holds it."""
    *folders, name = inside.split("/")
    return any(has_word(text, word) for word in [name.rpartition(".")[0], *folders[-1:]])


def starts_of_path(text: str, path: str) -> set[str]:
    """Returns what stands before each mention of this path, such as "../" or "$ROOT/".

    The end of some longer path is no mention.
    """
    path = path.lower().replace("\\", "/")
    if path not in text:
        return set()
    starts = set()
    for mention in islice(re.finditer(re.escape(path) + _NO_MORE, text), MAX_MENTIONS):
        if start := _START.search(_before(text, mention.start())):
            starts.add(start[1])
    return starts


def markdown_phrases(text: str) -> list[str]:
    """Returns each name of a Markdown file in lower case, with the words just before it."""
    phrases = []
    for ending in islice(_MARKDOWN_END.finditer(text), MAX_MENTIONS):
        line = _before(text, ending.end()).rpartition("\n")[2]
        phrases.append(" ".join(line.split(" ")[-MAX_WORDS:]).lower())
    return phrases


def skill_commands(text: str) -> list[str]:
    """Returns what follows each `/skill:`, up to a space.

    That may be more than a name, since only the registry knows where a name ends.
    """
    return _SKILL_COMMAND.findall(text)[:MAX_MENTIONS]


def skill_meant_by(command: str, names: Iterable[str]) -> str | None:
    """Returns the longest name that the command starts with, unless it ends inside a word."""
    fitting = [name for name in names if command.startswith(name)]
    whole = [name for name in fitting if not _MORE_OF_A_NAME.match(command, len(name))]
    return max(whole, key=len, default=None)


def _before(text: str, end: int) -> str:
    """Returns the text just before `end`, cut to a path's length so that searches stay quick."""
    return text[max(0, end - MAX_PATH_LENGTH) : end]


def skill_files_named_in(text: str) -> list[str]:
    """Returns every reading of each path to a SKILL.md that the text holds.

    A path may hold spaces, so its start is in doubt. The disk shows which reading is right.
    """
    readings: list[str] = []
    for end in islice(_SKILL_END.finditer(text), MAX_MENTIONS):
        phrase = _BEFORE_A_PATH.split(_before(text, end.end()))[-1]
        starts = [0, *(gap.end() for gap in _BETWEEN_WORDS.finditer(phrase))]
        readings += (phrase[start:] for start in starts[-MAX_WORDS:])
    return list(dict.fromkeys(map(unescape, readings)))
