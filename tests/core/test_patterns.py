"""One pattern means the same to every command and setting. These run on the real disk."""

from pathlib import Path

import pytest

from fake_pi import FakePi, held
from skill_reinject.edge.disk import Disk

FILES = {
    "TODO.md": "todo",
    "docs/a.md": "a",
    "docs/deep/b.md": "b",
    "docs/deep/er/größe c.md": "c",
    "docs/notes.txt": "notes",
    "app/[slug]/page.md": "page",
    "app/s/page.md": "other",
}
PATTERNS = [
    ("docs/**/*.md", ["a", "b", "c"]),
    ("docs/*.md", ["a"]),
    ("docs/*/*.md", ["b"]),
    ("docs/**", ["a", "b", "c", "notes"]),
    ("TODO.md", ["todo"]),
    ("./TODO.md", ["todo"]),
    ("**/TODO.md", ["todo"]),
    ("*.md", ["todo"]),
    ("docs/?.md", ["a"]),
    ("**/größe c.md", ["c"]),
    ("app/[slug]/page.md", ["page"]),
    ("{project}/docs/deep/*.md", ["b"]),
]


class OnRealDisk(FakePi):
    def __init__(self, project, **settings):
        super().__init__(**settings)
        self.cwd, self.real_disk = str(project), Disk()

    @property
    def services(self):
        return self.disk.services._replace(files=self.real_disk)

    def emit(self, *event, **facts):
        self.real_disk.look_again()
        return super().emit(*event, **facts)

    def write_all(self):
        self.begin("Work.")
        for path, name in FILES.items():
            self.tool("write", "Written.", path=path, content=f"End of {name}.")
        self.say("Done.")

    def restored(self):
        self.compact()
        request = self.prompt()
        return [name for name in FILES.values() if held(request, name)]


@pytest.fixture
def project(tmp_path):
    project = tmp_path / "my [1] project"
    for path, name in FILES.items():
        Path(project, path).parent.mkdir(parents=True, exist_ok=True)
        Path(project, path).write_text(f"End of {name}.\n")
    return project


@pytest.mark.parametrize(("pattern", "names"), PATTERNS)
def test_pin_reaches_each_file_and_unpin_and_forget_reach_the_same(project, pattern, names):
    pattern = pattern.format(project=project)
    for undo in ("unpin", "forget"):
        pi = OnRealDisk(project)
        pi.command(f"pin {pattern}")
        assert pi.restored() == names
        pi.command("pin **/*")
        pi.command(f"{undo} {pattern}")
        assert pi.restored() == [name for name in FILES.values() if name not in names]


@pytest.mark.parametrize(("pattern", "names"), PATTERNS)
def test_pinned_and_exclude_reach_the_same(project, pattern, names):
    pattern = pattern.format(project=project)
    pi = OnRealDisk(project, pinned=[pattern])
    pi.write_all()
    rows = pi.command("list").splitlines()
    pinned = [name for path, name in FILES.items() if _is_pinned(path, rows)]
    assert pinned == names

    pi = OnRealDisk(project, pinned=["**/*"], exclude=[pattern])
    pi.write_all()
    assert pi.restored() == [name for name in FILES.values() if name not in names]


def _is_pinned(path, rows):
    return any(row.startswith(f"{path} ") and "pinned file" in row for row in rows)


def test_a_glob_with_too_many_matches_pins_nothing_and_says_so(project):
    for number in range(201):
        Path(project, "docs", f"{number}.md").write_text("Text.")
    pi = OnRealDisk(project)
    assert "docs/*.md matches more than 200 files" in pi.command("pin docs/*.md")
    assert pi.warnings
    assert not pi.stored("wish")


def test_a_link_that_leads_in_a_circle_ends_the_walk(project):
    Path(project, "docs/deep/up").symlink_to(project / "docs")
    pi = OnRealDisk(project)
    pi.command("pin docs/**/*.md")
    assert pi.restored() == ["a", "b", "c"]
    assert pi.footer == "skills on·3"
