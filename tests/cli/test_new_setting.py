"""A new setting takes one line, whatever its type."""

import subprocess
import sys

import pytest

from harness.toolchain import ROOT
from support import copy_of_checkout

PROBE = """
import sys
from fake_pi import FakePi
pi = FakePi(mode="tui")
for typed in sys.argv[1:]:
    pi.emit({"type": "panel_change", "row": "setting:fresh", "value": typed})
(panel,) = [e for e in pi.emit({"type": "command", "text": "settings"}) if e.type == "panel"]
print(repr(pi.disk.ours["fresh"]), panel.rows[-1].current_value, *pi.warnings)
"""


@pytest.mark.parametrize(
    ("line", "typed", "printed"),
    [
        (
            "float = Field(default=0.5, ge=0.1",
            ["0.25", "0"],
            ["0.25 0.25", "a number, 0.1 or more"],
        ),
        ("int = Field(default=3, le=9", ["7", "10"], ["7 7", "a whole number, 9 or less"]),
        ('str = Field(default=""', ["12"], ["'12' 12"]),
        ("int | None = Field(default=None", ["4", "x"], ["4 4", "a whole number, or null"]),
    ],
)
def test_the_panel_and_the_messages_follow(tmp_path, line, typed, printed):
    sidecar = copy_of_checkout(tmp_path) / "sidecar"
    file = sidecar / "skill_reinject" / "settings.py"
    field = f'    fresh: {line}, description="New.")\n'
    file.write_text(file.read_text().replace("\n\nFIELDS =", f"{field}\n\nFIELDS ="))
    environment = {"PYTHONPATH": f"{sidecar}:{ROOT / 'tests'}"}
    said = subprocess.check_output(
        [sys.executable, "-c", PROBE, *typed], env=environment, text=True
    )
    assert [words for words in printed if words not in said] == []
