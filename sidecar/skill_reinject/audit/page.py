"""The audit as one HTML page, with no script and nothing to fetch."""

from html import escape
from itertools import groupby

from ..core.text import printable
from . import wording
from .findings import Findings

LEFT, WIDTH, TOP, CHART_HEIGHT, LANE_HEIGHT = 150, 780, 14, 150, 22
MAX_BARS = 260
STYLE = """
:root { color-scheme: light dark; --line: #8885; --bar: #8b9bb4; --mark: #d97706;
  --loaded: #2f9e6e; --restored: #3b82f6; --lost: #e5484d }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 960px; margin: 2rem auto; padding: 0 1rem }
h2 { font: 600 14px ui-monospace, monospace; overflow-wrap: anywhere; margin: 0 }
section { border-top: 1px solid var(--line); margin-top: 2rem; padding-top: 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .2rem .6rem; border-bottom: 1px solid var(--line) }
td { overflow-wrap: anywhere }
svg { width: 100%; font-size: 12px } text { fill: currentColor }
.bar { fill: var(--bar) } .axis { stroke: var(--line) }
.mark { stroke: var(--mark); stroke-width: 1.5; stroke-dasharray: 4 3 }
.loaded, .restored, .lost { fill: var(--c) } .loaded { --c: var(--loaded) }
.restored { --c: var(--restored) } .lost { --c: var(--lost) }
.key { border-left: 1em solid var(--c); padding: 0 1em 0 .4em; white-space: nowrap }
"""
LEGEND = (
    '<p><span class="key" style="--c: var(--bar)">context size</span>'
    '<span class="key" style="border-left: 2px dashed var(--mark)">compaction</span>'
    '<span class="key loaded">skill as loaded</span><span class="key restored">restored</span>'
    '<span class="key lost">lost</span></p>'
)


def render(sessions: list[Findings], errors: dict[str, str]) -> str:
    notes = [*wording.advice(sessions), *(f"Not read: {p}: {why}" for p, why in errors.items())]
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<meta http-equiv="Content-Security-Policy" '
            "content=\"default-src 'none'; style-src 'unsafe-inline'\">",
            f"<title>Compaction audit</title><style>{STYLE}</style><h1>Compaction audit</h1>",
            f"<ul>{''.join(_element('li', note) for note in notes)}</ul>{LEGEND}",
            *map(_section, sessions),
            "</html>\n",
        ]
    )


def _element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{escape(printable(text))}</{tag}>"


def _section(findings: Findings) -> str:
    facts = [wording.requests(findings), wording.cost(findings), *findings.notes]
    parts = [_element("h2", findings.path), *(_element("div", fact) for fact in facts)]
    if findings.requests:
        parts.append(_chart(findings))
    if findings.compactions:
        rows = [[_element("th", column) for column in wording.COLUMNS]]
        for number, found in enumerate(findings.compactions, 1):
            rows.append([_element("td", cell) for cell in wording.row(number, found)])
        parts.append(f"<table>{''.join('<tr>' + ''.join(row) + '</tr>' for row in rows)}</table>")
    return f"<section>{''.join(parts)}</section>"


def _chart(findings: Findings) -> str:
    step, base = WIDTH / findings.requests, TOP + CHART_HEIGHT
    names = list(dict.fromkeys(name for stretch in findings.stretches for name in stretch.skills))
    bottom = base + 6 + LANE_HEIGHT * len(names)
    peak = max(findings.context_sizes)
    shapes = [
        *_bars(findings, step, peak),
        f'<line class="axis" x1="{LEFT}" x2="{LEFT + WIDTH}" y1="{base}" y2="{base}"/>',
        _label(f"{peak:,} tokens", LEFT - 8, TOP + 8, "end"),
        _label("0", LEFT - 8, base, "end"),
        _label("request 1", LEFT, bottom + 14, "start"),
        _label(f"request {findings.requests:,}", LEFT + WIDTH, bottom + 14, "end"),
    ]
    for lane, name in enumerate(names):
        shapes += _lane(findings, name, step, base + 6 + lane * LANE_HEIGHT)
    for x in sorted({round(LEFT + found.after_request * step) for found in findings.compactions}):
        shapes.append(f'<line class="mark" x1="{x}" x2="{x}" y1="4" y2="{bottom}"/>')
    about = 'role="img" aria-label="Context size and skills for each request"'
    return f'<svg viewBox="0 0 {LEFT + WIDTH + 10} {bottom + 24}" {about}>{"".join(shapes)}</svg>'


def _bars(findings: Findings, step: float, peak: int) -> list[str]:
    """In a long session, one bar stands for several requests and shows the largest."""
    group = -(-findings.requests // MAX_BARS)
    bars = []
    for first in range(0, findings.requests, group):
        sizes = findings.context_sizes[first : first + group]
        height, width = CHART_HEIGHT * max(sizes) / (peak or 1), step * len(sizes)
        place = (
            LEFT + first * step + width * 0.06,
            TOP + CHART_HEIGHT - height,
            width * 0.88,
            height,
        )
        bars.append(_box("bar", place, f"{_span(first, len(sizes))}: {max(sizes):,} tokens"))
    return bars


def _lane(findings: Findings, name: str, step: float, y: int) -> list[str]:
    shapes = [_label(name if len(name) <= 22 else name[:21] + "…", LEFT - 8, y + 13, "end")]
    by_state = groupby(findings.stretches, lambda stretch: stretch.skills.get(name))
    starts = [(next(run).first_request, state) for state, run in by_state]
    ends = [first for first, _ in starts[1:]] + [findings.requests]
    for (first, state), end in zip(starts, ends, strict=True):
        if state:
            place = LEFT + first * step, y, max(1, (end - first) * step), LANE_HEIGHT - 5
            shapes.append(_box(state, place, f"{name}, {_span(first, end - first)}: {state}"))
    return shapes


def _span(first: int, count: int) -> str:
    return f"request {first + 1:,}" if count == 1 else f"requests {first + 1:,}-{first + count:,}"


def _box(kind: str, place: tuple[float, float, float, float], title: str) -> str:
    sides = zip(("x", "y", "width", "height"), place, strict=True)
    geometry = " ".join(f'{side}="{value:.1f}"' for side, value in sides)
    return f'<rect class="{kind}" {geometry}>{_element("title", title)}</rect>'


def _label(text: str, x: int, y: int, anchor: str) -> str:
    return _element("text", text, f' x="{x}" y="{y}" text-anchor="{anchor}"')
