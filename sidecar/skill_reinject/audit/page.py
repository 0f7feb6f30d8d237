"""The audit as one HTML page, with no script and nothing to fetch."""

from html import escape

from ..core.text import counted, printable
from . import sentences, timeline
from .findings import Findings
from .survey import Survey

# A chart is stretched to the page's width, so its words stand outside it.
WIDTH, HEIGHT = 1_000, 100
STYLE = """
:root { color-scheme: light dark; --line: #8885; --bar: #8b9bb4; --mark: #d97706;
  --loaded: #2f9e6e; --restored: #3b82f6; --lost: #e5484d; --finished: #a3a3a3 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 860px; margin: 1.5rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem } h2 { font-size: 1.1rem; margin-top: 2rem }
.verdict { font-size: 1.25rem; font-weight: 600; margin: .2rem 0 }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(8rem, 1fr)); gap: .8rem;
  margin: 1.2rem 0 }
dt { font-size: 1.25rem } dd { margin: 0; font-size: 13px; opacity: .75 }
.advice { border-left: 4px solid var(--restored); padding: .3rem .8rem }
small { opacity: .75; display: block }
table { border-collapse: collapse; width: 100%; font-size: 14px }
th, td { text-align: right; padding: .3rem .35rem; border-bottom: 1px solid var(--line) }
th { overflow-wrap: normal } td + td { white-space: nowrap }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
@media (max-width: 600px) {
  table { font-size: 12px }
  tr { display: grid; grid-template-columns: 14% 12% 14% 16% 17% 27%;
    border-bottom: 1px solid var(--line) }
  th, td { padding: .15rem 0; border: 0; align-self: end } th { font: 11px system-ui }
  td:last-child { white-space: normal; padding-left: .6rem }
  tr > :first-child { grid-column: 1 / -1; font-weight: 600 } }
details { border-top: 1px solid var(--line); padding: .5rem 0 } summary { cursor: pointer }
svg { display: block; width: 100%; height: 12px } svg.sizes { height: 90px }
.bar { fill: var(--bar) }
.mark { stroke: var(--mark); stroke-width: 1.5; vector-effect: non-scaling-stroke }
.loaded { --c: var(--loaded) } .restored { --c: var(--restored) } .lost { --c: var(--lost) }
.finished { --c: var(--finished) } rect { fill: var(--c) }
.key { display: inline-block; border-left: 1em solid var(--c); padding: 0 1em 0 .4em }
"""
LEGEND = (
    '<p><span class="key" style="--c: var(--bar)">context size</span>'
    '<span class="key" style="border-left: 2px solid var(--mark)">compaction</span>'
    '<span class="key loaded">skill as loaded</span><span class="key restored">restored</span>'
    '<span class="key lost">lost</span><span class="key finished">finished</span></p>'
)


def render(survey: Survey) -> str:
    caveats, advice = sentences.caveats(survey), sentences.advice(survey)
    caveats += [f"Not read: {path}: {why}" for path, why in survey.errors.items()]
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<meta http-equiv="Content-Security-Policy" '
            "content=\"default-src 'none'; style-src 'unsafe-inline'\">",
            f"<title>Compaction audit</title><style>{STYLE}</style><h1>Compaction audit</h1>",
            _element("p", sentences.verdict(survey.totals), ' class="verdict"'),
            *_sessions(survey.sessions),
            "<h2>In all</h2>",
            _figures(survey),
            *(_element("p", line, ' class="advice"') for line in advice),
            *(_element("small", caveat) for caveat in caveats),
            *_skills(survey),
            "</html>\n",
        ]
    )


def _element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{escape(printable(text))}</{tag}>"


def _figures(survey: Survey) -> str:
    pairs = sentences.figures(survey.totals)
    cells = (f"<div>{_element('dt', value)}{_element('dd', what)}</div>" for value, what in pairs)
    return f"<dl>{''.join(cells)}</dl>"


def _skills(survey: Survey) -> list[str]:
    if not (rows := sentences.skill_table(survey.totals)):
        return []
    cells = [[_element("th", heading) for heading in rows[0]]]
    cells += [[_element("td", cell) for cell in row] for row in rows[1:]]
    table = "".join(f"<tr>{''.join(row)}</tr>" for row in cells)
    return [
        "<h2>Skills and files</h2>",
        f"<table>{table}</table>",
        _element("small", sentences.SKILL_KEY),
    ]


def _sessions(sessions: list[Findings]) -> list[str]:
    """The worst first, and only that one open."""
    lost = sorted((s for s in sessions if s.lost_something), key=lambda s: -s.blind_requests)
    parts = [LEGEND]
    parts += [_session(findings, is_open=findings is lost[0]) for findings in lost]
    others = [findings for findings in sessions if not findings.lost_something]
    others.sort(key=lambda findings: -findings.restored_requests)
    if rest := [_session(each, is_open=not lost and each is others[0]) for each in others]:
        title = _element("summary", f"{counted(len(rest), 'session')} that lost nothing")
        opening = "<details>" if lost else "<details open>"
        parts.append(f"{opening}{title}{''.join(rest)}</details>")
    return parts


def _session(findings: Findings, is_open: bool) -> str:
    title = escape(printable(sentences.title(findings)))
    title += _element("small", sentences.requests(findings))
    parts = _chart(findings) if findings.requests else []
    parts += [_element("p", fact) for fact in (sentences.cost(findings), *findings.notes)]
    parts.append(_element("small", findings.path))
    opening = "<details open>" if is_open else "<details>"
    return f"{opening}<summary>{title}</summary>{''.join(parts)}</details>"


def _chart(findings: Findings) -> list[str]:
    step, peak = WIDTH / findings.requests, max(findings.context_sizes)
    marks = sorted({round(found.after_request * step) for found in findings.compactions})
    lines = "".join(f"M{x} 0V{HEIGHT}" for x in marks)
    shapes = f'<path class="bar" d="{timeline.outline(findings, WIDTH, HEIGHT)}"/>'
    shapes += f'<path class="mark" d="{lines}"/>'
    parts = _figure(f"Context size of each request, up to {peak:,} tokens", shapes, "sizes")
    for name in timeline.names_in(findings):
        parts += _figure(name, _lane(findings, name, step))
    return parts


def _figure(label: str, shapes: str, kind: str = "lane") -> list[str]:
    frame = f'class="{kind}" viewBox="0 0 {WIDTH} {HEIGHT}" preserveAspectRatio="none" role="img"'
    return [_element("small", label), f"<svg {frame}>{_element('title', label)}{shapes}</svg>"]


def _lane(findings: Findings, name: str, step: float) -> str:
    shapes = ""
    for first, end, presence in timeline.spans(findings, name):
        requests = f"request {end:,}" if end == first + 1 else f"requests {first + 1:,}-{end:,}"
        place = f'x="{first * step:.1f}" width="{max(1, (end - first) * step):.1f}"'
        title = _element("title", f"{name}, {requests}: {presence}")
        shapes += f'<rect class="{presence}" {place} height="{HEIGHT}">{title}</rect>'
    return shapes
