import shutil
import threading

from harness.rpc import PATIENCE_SECONDS
from skill_reinject.edge.watcher import MAX_FOLDERS, Watcher


def test_each_kind_of_change_is_noticed(tmp_path):
    skill, changed = tmp_path / "skills" / "alpha" / "SKILL.md", threading.Event()
    draft = tmp_path / "draft"
    draft.write_text("Saved atomically.")
    changes = [
        lambda: skill.parent.mkdir(parents=True),
        skill.touch,
        lambda: draft.replace(skill),
        lambda: skill.parent.rename(tmp_path / "elsewhere"),
        lambda: (tmp_path / "elsewhere").rename(skill.parent),
        lambda: shutil.rmtree(skill.parent),
        skill.parent.mkdir,
        skill.touch,
    ]
    watcher = Watcher(changed.set)
    try:
        for change in changes:
            watcher.watch([str(skill)])
            change()
            assert changed.wait(PATIENCE_SECONDS)
            while changed.wait(0.1):  # One change can be several events.
                changed.clear()
    finally:
        watcher.close()


def test_many_skills_cost_a_bounded_number_of_threads_and_the_first_file_is_watched(tmp_path):
    files = [tmp_path / f"skill-{n}" / "SKILL.md" for n in range(200)]
    for file in files:
        file.parent.mkdir()
    before, changed = threading.active_count(), threading.Event()
    watcher = Watcher(changed.set)
    try:
        watcher.watch([str(file) for file in files])
        assert threading.active_count() - before <= 2 * MAX_FOLDERS + 1
        files[0].touch()
        assert changed.wait(PATIENCE_SECONDS)
    finally:
        watcher.close()
