"""The shapes of a session's timeline: its context size, and where each item was."""

from collections.abc import Iterator
from itertools import groupby
from math import ceil
from typing import NamedTuple

from .findings import Findings, Presence

MAX_BARS = 250


class Span(NamedTuple):
    """Some requests in a row, counted from 0. `end` is the one after the last."""

    first: int
    end: int
    presence: Presence


def names_in(findings: Findings) -> list[str]:
    return list(dict.fromkeys(name for stretch in findings.stretches for name in stretch.skills))


def spans(findings: Findings, name: str) -> Iterator[Span]:
    by_presence = groupby(findings.stretches, lambda stretch: stretch.skills.get(name))
    starts = [(next(stretches).first_request, presence) for presence, stretches in by_presence]
    ends = [first for first, _ in starts[1:]] + [findings.requests]
    for (first, presence), end in zip(starts, ends, strict=True):
        if presence:
            yield Span(first, end, presence)


def outline(findings: Findings, width: int, height: int) -> str:
    """An SVG path. In a long session, one bar stands for several requests and shows the largest."""
    step, peak = width / findings.requests, max(findings.context_sizes) or 1
    group = ceil(findings.requests / MAX_BARS)
    path = f"M0 {height}"
    for first in range(0, findings.requests, group):
        sizes = findings.context_sizes[first : first + group]
        path += f"V{height - height * max(sizes) // peak}H{(first + len(sizes)) * step:.0f}"
    return f"{path}V{height}Z"
