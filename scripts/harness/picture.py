"""Draw the README's picture: the audit's timeline of the demo's session, with it off and on."""

from html import escape

from skill_reinject.audit import timeline
from skill_reinject.audit.findings import Findings
from skill_reinject.audit.session_audit import audit

from . import toolchain
from .demo import RULES, SKILL
from .model import Answer
from .sandbox import Sandbox, rules

PICTURE = toolchain.ROOT / "docs" / "timeline.svg"
# Enough work for Pi to compact three times.
PROMPTS, READS_IN_A_PROMPT, READ_TOKENS = 8, 4, 5_000
MARGIN, WIDTH, BARS_HEIGHT, LANE_HEIGHT, PANEL_HEIGHT = 20, 760, 60, 22, 132
COLOURS = {"loaded": "#237a55", "restored": "#2563eb", "lost": "#d03036"}
BAR, MARK = "#b6c0d0", "#d97706"


def record(enabled: bool) -> Findings:
    with Sandbox() as sandbox:
        sandbox.add_skill(SKILL, RULES)
        sandbox.configure({"keepRecentTokens": 8_000}, enabled=enabled)
        (sandbox.project / "changes.log").write_text(rules("change", READ_TOKENS))
        read, pi = Answer("", [("read", {"path": "changes.log"})]), sandbox.start()
        for number in range(PROMPTS):
            sandbox.model.will_say(*[read] * READS_IN_A_PROMPT, Answer())
            pi.prompt("Go on." if number else f"/skill:{SKILL} Draft the notes for 2.0.")
        (session,) = sandbox.session_files()
        return audit(session)


def _text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(words)}</text>'


def _panel(title: str, findings: Findings, top: int) -> list[str]:
    step = WIDTH / findings.requests
    marks = (f"M{found.after_request * step:.0f} 0V{BARS_HEIGHT}" for found in findings.compactions)
    count = f"{findings.blind_requests} of {findings.requests} requests lack the skill"
    shapes = [
        f'<g transform="translate({MARGIN} {top})">',
        _text(0, -8, title, 'font-weight="bold"'),
        _text(WIDTH, -8, count, 'text-anchor="end"'),
        f'<path fill="{BAR}" d="{timeline.outline(findings, WIDTH, BARS_HEIGHT)}"/>',
        f'<path stroke="{MARK}" stroke-width="2" d="{"".join(marks)}"/>',
    ]
    y = BARS_HEIGHT + 4
    for first, end, presence in timeline.spans(findings, SKILL):
        x, width = first * step, (end - first) * step
        place = f'x="{x:.0f}" y="{y}" width="{width:.0f}" height="{LANE_HEIGHT}"'
        shapes.append(f'<rect {place} fill="{COLOURS[presence]}"/>')
        shapes.append(_text(x + 8, y + 16, f"skill {presence}", 'fill="white"'))
    return [*shapes, "</g>"]


def main() -> None:
    width, height = WIDTH + 2 * MARGIN, 2 * PANEL_HEIGHT + 32
    key = "Grey: the size of each request. Orange: Pi compacts."
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="14" fill="#1f2937">',
        f'<rect width="{width}" height="{height}" rx="8" fill="white"/>',
        *_panel("Extension off", record(enabled=False), top=36),
        *_panel("Extension on", record(enabled=True), top=36 + PANEL_HEIGHT),
        _text(MARGIN, height - 16, key, 'font-size="12"'),
        "</svg>\n",
    ]
    PICTURE.write_text("\n".join(shapes), encoding="utf-8")
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
