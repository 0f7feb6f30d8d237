"""The examples in the manual are what the product really says."""

import re
from pathlib import Path

import pytest

from fake_pi import PIS_OWN, FakePi
from skill_reinject.core.budget import sharing
from skill_reinject.settings import PiCompaction

ROOT = Path(__file__).parents[1]


def example(page, name):
    """The text of the fenced block that is opened with ```text and this name."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.search(rf"```text {name}\n(.*?)\n```", text, re.DOTALL)[1]


@pytest.fixture
def pi():
    """The session of the examples, just after a compaction in the middle of its run."""
    pi = FakePi(window=32_768)
    pi.loaded_compaction = PIS_OWN
    skill = "/skills/deploy/SKILL.md"
    head = "---\nname: deploy\ndescription: Ship a release.\n---\n"
    pi.disk.save(skill, f"{head}Run the checks first. The hosts are in hosts.md.\n")
    pi.registered["deploy"] = skill
    pi.disk.save("/skills/deploy/hosts.md", "Host: staging\nPassword: <fill in>\n")
    pi.begin(f"{pi.block('deploy')}\n\nShip 2.1, and leave the tests alone.")
    pi.read("/skills/deploy/hosts.md")
    pi.write_file("/project/plan.md", "- [x] Tag\n- [ ] Upload\n")
    pi.disk.save("/skills/deploy/hosts.md", "Host: staging\nPassword: hunter2\n")
    pi.run_tool("bash", "Tagged.", command="git tag v2.1")
    pi.compact(keep=2, phase="running", summary="[Pi's summary]")
    pi.request()
    return pi


def test_the_restore_as_the_model_reads_it(pi):
    assert example("SPEC.md", "restore") == "\n\n".join(pi.parts[0])


def test_the_report(pi):
    assert example("SPEC.md", "report") == pi.last("report")["data"]["text"]


def test_the_list(pi):
    assert example("README.md", "list") == pi.command("list")


def test_the_drawing_of_the_window():
    values = sharing.usual_values(PiCompaction(), 32_768)
    shares = sharing.after_a_compaction(32_768, values, sharing.Contents(2_200, 700), overcount=1)
    drawn = re.findall(r"[\d,]{3,}", example("SPEC.md", "window"))
    sizes = [shares.threshold, shares.window, *shares[2:6], shares.room, shares.reserve]
    assert drawn == [f"{round(size):,}" for size in sizes]
    assert f"= {shares.half_of_the_room(wording=300):,.0f}" in example("SPEC.md", "budget")


def test_the_table_of_compaction_values():
    spec = (ROOT / "SPEC.md").read_text(encoding="utf-8")
    table = spec.partition("| Window | `reserveTokens` |")[2].partition("\n\n")[0]
    rows = [re.findall(r"\d+", row.replace(",", "")) for row in table.splitlines()[2:]]
    assert rows
    for window, *written in (map(int, row) for row in rows):
        values = sharing.usual_values(PiCompaction(), window)
        reserve = values.reserve_tokens
        assert written == [reserve, window - reserve, values.keep_recent_tokens]
