"""Names and paths as people and small models really write them."""

import pytest

from fake_pi import FakePi, held

TEXT = "One.\nTwo.\nEnd of plan."


def with_documents(*paths, **options):
    pi = FakePi(**options)
    pi.begin("Work.")
    for path in paths:
        pi.write_file(f"/project/{path}", f"{path}\n{TEXT}")
    pi.say("Done.")
    return pi


@pytest.mark.parametrize("typed", ["export.md", "plans/export.md"])
def test_the_end_of_a_path_is_enough_if_it_fits_one_tracked_file(typed):
    pi = with_documents("docs/plans/export.md", "docs/old-export.md")
    for command in ("now", "pin", "unpin", "forget"):
        assert " docs/plans/export.md" in pi.command(f"{command} {typed}")
    assert pi.warnings == []
    assert pi.footer == "skills on·1"


def test_a_name_that_fits_two_files_changes_neither():
    pi = with_documents("one/plan.md", "two/plan.md")
    assert "Did you mean" in pi.command("forget plan.md")
    assert pi.footer == "skills on·2"


@pytest.mark.parametrize(
    ("prompt", "yours"),
    [
        ("Use /skill:kit:design, please.", ["kit:design"]),
        ("Use /skill:kit: it is short.", ["kit"]),
        ("Use /skill:kit.", ["kit"]),
        ("Use /skill:kit-two or /skill:kit:other", []),
        ("请用/skill:设计规范和/skill:kit来做", ["kit", "设计规范"]),
        ("请用 /skill:设计。", ["设计"]),
    ],
)
def test_a_skill_command_in_mid_prompt_means_the_longest_name_that_fits(prompt, yours):
    pi, names = FakePi(), ["kit", "kit:design", "设计", "设计规范"]
    paths = [pi.write(name) for name in names]
    pi.begin(prompt)
    for path in paths:
        pi.read(path)
    rows = [row.split()[0] for row in pi.command("list").splitlines() if "your skill" in row]
    assert sorted(rows) == yours


@pytest.mark.parametrize(
    ("typed", "on_disk"),
    [
        ("Bob's plan.md", "Bob\u2019s plan.md"),
        ("l'\u00e9t\u00e9.md", "l\u2019e\u0301te\u0301.md"),
        ("at 9.41 AM.md", "at 9.41\u202fAM.md"),
    ],
)
def test_a_path_is_found_as_pis_read_finds_it(typed, on_disk):
    pi = FakePi()
    pi.disk.save(f"/project/{on_disk}", TEXT)
    pi.begin(f"Follow {typed}")
    pi.tool("read", TEXT, path=typed, offset="1")
    pi.compact()
    assert held(pi.prompt(), "plan") == 1


def test_the_panel_never_gives_two_items_one_label():
    folder = "docs/a-long-name-for-a-folder"
    names = ["a/the-same-long-name-of-a-file.md", "b/the-same-long-name-of-a-file.md", "c.md"]
    pi = with_documents(*(f"{folder}/{name}" for name in names), mode="tui")
    (panel,) = [e for e in pi.emit({"type": "command", "text": "settings"}) if e.type == "panel"]
    labels = [row.label for row in panel.rows if row.id.startswith("item:")]
    assert len(set(labels)) == 3
    assert labels[0] == "document docs/a-l…-for-a-folder/c.md"


def test_the_status_says_restored_only_once_a_request_has_carried_it():
    pi = with_documents("plan.md")
    pi.compact()
    assert "; restored" not in pi.command("status")
    pi.prompt()
    assert "restored plan.md" in pi.command("status")
