import re

from harness import toolchain


def test_the_demo_shows_the_difference_and_leaves_the_home_folder_alone(newest):
    before = set(newest.home.rglob("*"))
    result = newest.execute([toolchain.ROOT / "scripts" / "demo"])
    assert re.findall(r"the skill is (\w+)", result.stdout) == ["MISSING", "PRESENT"]
    assert "model is scripted" in result.stdout
    assert set(newest.home.rglob("*")) == before
