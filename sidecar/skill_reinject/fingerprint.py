"""Recognise a text inside another without keeping it."""

from hashlib import sha256
from typing import NamedTuple

HEAD_LENGTH = 48
# Bounds the work on text that repeats the head over and over.
MAX_CANDIDATES = 64


class Fingerprint(NamedTuple):
    head: str
    length: int
    digest: str

    def found_in(self, text: str) -> bool:
        """`text` must have had its line ends normalised, as the fingerprinted text had."""
        return self.taken_from(text) is not None

    def taken_from(self, text: str) -> str | None:
        start = -1
        for _ in range(MAX_CANDIDATES):
            start = text.find(self.head, start + 1)
            end = start + self.length
            if start < 0 or end > len(text):
                return None
            if digest(text[start:end]) == self.digest and self._stands_out(text, start, end):
                return text[start:end]
        return None

    def _stands_out(self, text: str, start: int, end: int) -> bool:
        """A very short text turns up inside sentences by chance, so it needs lines of its own."""
        if self.length > HEAD_LENGTH or "\n" in self.head:
            return True
        before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
        return not (before + after).strip()


def fingerprint(text: str) -> Fingerprint:
    return Fingerprint(text[:HEAD_LENGTH], len(text), digest(text))


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]
