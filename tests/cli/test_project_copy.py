"""Whatever the model does in an experiment's copy, the user's project stays as it was."""

import os
import subprocess

import pytest

from harness.model import Answer
from skill_reinject.experiment.project_copy import copy_project
from support import call, cli

GIT = "git -c user.name=Test -c user.email=test@invalid -c protocol.file.allow=always"


def sh(folder, script):
    command = ["bash", "-ec", script.replace("git ", f"{GIT} ")]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def real(tmp_path):
    """A repository with a submodule, and a worktree of it."""
    top = tmp_path / "my work"
    top.mkdir()
    sh(top, "git init -q lib; cd lib; echo 1 > l; git add l; git commit -qm Lib")
    sh(top, "git init -q app; cd app; echo 1 > a; git submodule -q add ../lib; git add a")
    sh(top / "app", "git commit -qm App; git worktree add -q ../tree -b side")
    sh(top / "tree", "git submodule -q update --init")
    return top


@pytest.mark.parametrize("project", ["app", "tree", "app/lib"])
def test_git_works_in_the_copy_and_changes_nothing_else(real, tmp_path, project):
    sh(real / project, "echo staged > s; git add s")
    status = sh(real / project, "git status -sb; git submodule status")
    before, copy = contents(real), tmp_path / "copy"
    copy_project(real / project, copy, ".pi")
    assert sh(copy, "git status -sb; git submodule status") == status
    assert sh(copy, "git worktree list --porcelain").count("worktree ") == 1
    sh(copy, "git submodule -q foreach 'echo 2 > l; git commit -qam More'")
    sh(copy, "echo 2 > a; git add -A; git commit -qm More; git branch new; git gc -q")
    assert contents(real) == before


def test_links_into_the_project_are_turned_to_the_copy_and_others_are_named(real, tmp_path):
    app, copy = real / "app", tmp_path / "copy"
    links = {
        "absolute": app / "a",
        "round": "../app/a",
        "out": "../lib",
        "up": "..",
        "loop": "loop",
    }
    for name, target in links.items():
        (app / name).symlink_to(target)
    os.mkfifo(app / "pipe")
    sh(app, f"git remote add self '{app}'; git remote add origin '{real}/lib'")
    exits = "\n".join(copy_project(app, copy, ".pi"))
    assert (copy / "absolute").resolve() == (copy / "round").resolve() == copy / "a"
    assert f"The link out leads to {real / 'lib'}" in exits
    assert (copy / "out" / "l").exists()
    assert "The link up" in exits
    assert not (copy / "up").exists()
    assert "remote.origin.url" in exits
    assert "remote.self" not in exits
    assert sh(copy, "git remote get-url self") == f"{copy}\n"


def test_the_models_commit_in_a_worktree_stays_in_the_copy(newest, real):
    (real / "tree" / "docs").symlink_to(newest.home)
    before = contents(real)
    commit = call("bash", command=f"echo 2 > a; {GIT} commit -qam Mine")
    newest.model.improvise = lambda request: Answer() if request.roles[-1] == "tool" else commit
    task = ["--prompt", "Commit.", "--check", "git log -1 --oneline | grep Mine", "--runs", 1]
    words = ["experiment", "--model", "sandbox/scripted", "--project", real / "tree", *task]
    assert "The link docs leads to" in cli(newest, *words).stderr
    assert not newest.model.requests
    assert cli(newest, *words, "--compact-at", 50_000, "-y").stderr.count("passed") == 2
    assert contents(real) == before
