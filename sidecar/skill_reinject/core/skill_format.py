"""Pi's two forms of a skill: the file, and the block that `/skill:name` makes from it."""

import re
from collections.abc import Iterator
from functools import cached_property
from math import inf
from typing import NamedTuple
from urllib.parse import unquote

from ..fingerprint import fingerprint
from . import frontmatter
from .paths import folder_of, last_part
from .text import byte_length, tokens, unix_lines

# What JavaScript's trim() removes. Python's strip() differs on U+FEFF, U+0085 and U+001C-U+001F.
_JS_SPACE = (
    "\t\n\v\f\r \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
MAX_BLOCKS = 1_000
MAX_OPENER_LENGTH = 4_400
_OPENER = re.compile(r'<skill name="([^"]{1,256})"(?: location="(.+)")?>\n')
_END_OF_TAG = re.compile(r'">\n|^</skill>', re.MULTILINE)
_PREAMBLE = re.compile(r"References are relative to .*\n\n")
_VALID_NAME = re.compile(r"""^name:[ \t]*["']?([a-z0-9-]{1,64})["']?[ \t]*$""", re.MULTILINE)
_CHECKBOX = re.compile(r"^[ \t>]*(?:[-*+]|\d+[.)])[ \t]+\[([ xX])\]", re.MULTILINE)
_CODE_BLOCK = re.compile(r"^[ \t]*(```+|~~~+).*?^[ \t]*\1", re.MULTILINE | re.DOTALL)


class Boxes(NamedTuple):
    open: int
    ticked: int


class SkillFile:
    """A file's text, split as Pi splits it."""

    def __init__(self, content: str, changed_at: float = inf, plain: bool = False) -> None:
        """`changed_at` is in milliseconds, as Pi's times are. A `plain` text has no frontmatter."""
        self.changed_at = changed_at
        text = unix_lines(content.removeprefix("\ufeff"))
        end = text.find("\n---", 3) if text.startswith("---") and not plain else -1
        self.frontmatter = text[4:end] if end >= 0 else ""
        self.body = (text[end + 4 :] if end >= 0 else text).strip(_JS_SPACE)
        self.opening = "\n".join(text[:80].split("\n")[:3])
        self.fingerprint = fingerprint(self.body)
        self.size = byte_length(self.body)
        self.tokens = tokens(self.size)

    def block(self, name: str, location: str) -> str:
        opening, closing = skill_tags(name, location)
        return opening + self.body + closing

    @property
    def lines(self) -> int:
        return self.body.count("\n") + 1

    @cached_property
    def searchable(self) -> str:
        """The body in lower case, with a link's %20 as a space and only forward slashes."""
        return unquote(self.body).lower().replace("\\_", "_").replace("\\", "/")

    @cached_property
    def boxes(self) -> Boxes:
        """A checkbox inside a code block is only an example."""
        marks = _CHECKBOX.findall(_CODE_BLOCK.sub("", self.body))
        return Boxes(marks.count(" "), len(marks) - marks.count(" "))

    def name_at(self, location: str) -> str:
        """The file may be a stranger's, so only a name that Pi would accept is taken from it."""
        declared = _VALID_NAME.search(self.frontmatter)
        return declared[1] if declared else last_part(folder_of(location))

    @cached_property
    def _fields(self) -> frontmatter.Frontmatter:
        return frontmatter.parse(self.frontmatter)

    @property
    def description(self) -> str:
        return self._fields.description

    @property
    def is_skill(self) -> bool:
        return bool(self.description)

    @property
    def is_for_the_user_only(self) -> bool:
        return frontmatter.USER_ONLY_KEY in self.frontmatter and self._fields.is_user_only

    @property
    def reinject_metadata(self) -> str:
        return self._fields.reinject if "reinject" in self.frontmatter else ""


def skill_tags(name: str, location: str) -> tuple[str, str]:
    """What `/skill:name` puts before and after a body."""
    preamble = f"References are relative to {folder_of(location)}."
    return f'<skill name="{name}" location="{location}">\n{preamble}\n\n', "\n</skill>"


class FoundBlock(NamedTuple):
    name: str
    # Some extensions give none.
    location: str | None
    body: str


class _Span(NamedTuple):
    opener: re.Match[str]
    end: int


def split_blocks(text: str) -> tuple[list[FoundBlock], str]:
    """A message's outermost blocks, and the text around them."""
    text = unix_lines(text)
    spans = _spans(text)[:MAX_BLOCKS] if "<skill name=" in text else []
    starts = [0, *(span.end + len("</skill>") for span in spans)]
    ends = [*(span.opener.start() for span in spans), len(text)]
    around = "\n".join(text[start:end] for start, end in zip(starts, ends, strict=True))
    return [_block_at(text, span) for span in spans], around


def _spans(text: str) -> list[_Span]:
    """Pi escapes nothing, so a body may hold either tag."""
    spans: list[_Span] = []
    opener, depth = None, 0
    for tag in _tags(text):
        if tag.re is _OPENER:
            if not depth:
                opener, depth = tag, 1
            elif text[tag.start() - 1] == "\n":
                depth += 1
        elif depth and opener:
            depth -= 1
            if spans and spans[-1].opener is opener:
                spans.pop()
            spans.append(_Span(opener, tag.start()))
        elif spans:
            # One closer too many: the earlier one was in a body, with any block quoted after it.
            while len(spans) > 1 and not _PREAMBLE.match(text, spans[-1].opener.end()):
                spans.pop()
            spans[-1] = spans[-1]._replace(end=tag.start())
    return spans


def _tags(text: str) -> Iterator[re.Match[str]]:
    """Openers are found from the end of their line, so a line full of them is read only once."""
    previous = 0
    for end in _END_OF_TAG.finditer(text):
        if end[0] == "</skill>":
            yield end
        else:
            earliest = max(previous, end.start() - MAX_OPENER_LENGTH)
            start = text.rfind('<skill name="', earliest, end.start())
            if start >= 0 and (opener := _OPENER.fullmatch(text, start, end.end())):
                yield opener
        previous = end.end()


def _block_at(text: str, span: _Span) -> FoundBlock:
    start = (_PREAMBLE.match(text, span.opener.end()) or span.opener).end()
    return FoundBlock(span.opener[1], span.opener[2], text[start : span.end].strip(_JS_SPACE))
