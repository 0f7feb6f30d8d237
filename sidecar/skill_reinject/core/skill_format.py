"""Pi's skill block: what `/skill:name` makes from a file, and finding it again in a message."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .file_text import JS_SPACE
from .paths import folder_of
from .text import unix_lines

MAX_BLOCKS = 1_000
# The longest name and the longest path, with the tag around them.
MAX_OPENER_LENGTH = 4_400
_OPENER = re.compile(r'<skill name="([^"]{1,256})"(?: location="(.+)")?>\n')
_END_OF_TAG = re.compile(r'">\n|^</skill>', re.MULTILINE)
_PREAMBLE = re.compile(r"References are relative to .*\n\n")


def skill_tags(name: str, location: str) -> tuple[str, str]:
    """Returns what `/skill:name` puts before and after a skill's body."""
    preamble = f"References are relative to {folder_of(location)}."
    return f'<skill name="{name}" location="{location}">\n{preamble}\n\n', "\n</skill>"


def skill_block(name: str, location: str, body: str) -> str:
    opening, closing = skill_tags(name, location)
    return opening + body + closing


class FoundBlock(NamedTuple):
    name: str
    # Some extensions give none.
    location: str | None
    body: str


class _Span(NamedTuple):
    opener: re.Match[str]
    end: int


def split_blocks(text: str) -> tuple[list[FoundBlock], str]:
    """Returns a message's outermost skill blocks, and the text around them."""
    text = unix_lines(text)
    if "<skill name=" not in text:
        return [], text
    spans = _spans(text)[:MAX_BLOCKS]
    starts = [0, *(span.end + len("</skill>") for span in spans)]
    ends = [*(span.opener.start() for span in spans), len(text)]
    around = "\n".join(text[start:end] for start, end in zip(starts, ends, strict=True))
    return [_block_at(text, span) for span in spans], around


def _spans(text: str) -> list[_Span]:
    """Pairs the opening and closing tags. Pi escapes nothing, so a body may hold either."""
    spans: list[_Span] = []
    opener, depth = None, 0
    for tag in _tags(text):
        is_opener = tag.re is _OPENER
        if is_opener and depth == 0:
            opener, depth = tag, 1
        elif is_opener:
            # Inside a body, only a tag at the start of a line has a closing tag of its own.
            if text[tag.start() - 1] == "\n":
                depth += 1
        elif depth > 0 and opener:
            depth -= 1
            # The block reaches at least this far, even if its own closing tag never comes.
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
    return FoundBlock(span.opener[1], span.opener[2], text[start : span.end].strip(JS_SPACE))
