"""Copy a project so that nothing in the copy leads back to it, and git still works there."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from .design import ARMS, DESIGN_FILE, ExperimentError

# The files by which a worktree and its repository find each other.
_WORKTREE_TIES = ("worktrees", "commondir", "gitdir", "locked")


def copy_project(source: Path, copy: Path, config_dir: str) -> list[str]:
    """Returns a sentence for each thing in the copy that still leads out of it."""
    source = source.resolve()
    shutil.copytree(source, copy, symlinks=True, ignore=_unwanted)
    # The run's settings are written here, and must not go through a link to the user's own.
    if (config := copy / config_dir).is_symlink():
        config.unlink()
        if (source / config_dir).is_dir():
            shutil.copytree(source / config_dir, config, symlinks=True)
    exits: list[str] = []
    for folder, folders, files in os.walk(copy):
        for name in sorted(folders + files):
            path = Path(folder, name)
            original = source / path.relative_to(copy)
            if name == ".git":
                exits += _make_repository_its_own(path, original, source, copy)
            elif original.is_symlink() and path.is_symlink():
                exits += _redirect_link(path, original, source, copy)
    return exits


def _unwanted(folder: str, names: list[str]) -> list[str]:
    """Earlier runs' answers must not be within the model's reach. Sockets cannot be copied."""

    def is_unwanted(path: Path) -> bool:
        if os.path.isdir(path / f"001-{ARMS[0]}") and os.path.isfile(path / DESIGN_FILE):
            return True
        return not (path.is_symlink() or path.is_dir() or path.is_file())

    return [name for name in names if is_unwanted(Path(folder, name))]


def _redirect_link(link: Path, original: Path, source: Path, copy: Path) -> list[str]:
    target, name = Path(os.path.realpath(original)), link.relative_to(copy)
    link.unlink()
    if target.is_relative_to(source):
        inside = os.path.relpath(copy / target.relative_to(source), link.parent)
        link.symlink_to(inside, target.is_dir())
        return []
    if source.is_relative_to(target):
        return [f"The link {name} leads to {target}, which holds the project, so it is left out."]
    link.symlink_to(target, target.is_dir())
    return [f"The link {name} leads to {target}. What the model changes there is really changed."]


def _make_repository_its_own(git: Path, original: Path, source: Path, copy: Path) -> list[str]:
    """In a worktree or a submodule, `.git` only points to a repository that is elsewhere."""
    own = common = original.resolve()
    if git.is_symlink() or git.is_file():
        git.unlink()
        if original.is_file():
            own = common = _pointed_to(original)
        if (own / "commondir").is_file():
            common = _pointed_to(own / "commondir")
        if not (own / "HEAD").is_file():
            return [f"{git.relative_to(copy)} leads to no repository, so it is left out."]
        for folder in dict.fromkeys([common, own]):
            shutil.copytree(folder, git, dirs_exist_ok=True, ignore_dangling_symlinks=True)
    if not (git / "HEAD").is_file():
        return []
    for tie in (git / name for name in _WORKTREE_TIES):
        if tie.is_dir():
            shutil.rmtree(tie)
        tie.unlink(missing_ok=True)
    # The repository of a worktree is the user's real project too.
    repository = common.parent if common.name == ".git" else common
    moves = {str(source): str(copy), str(repository): str(git.parent)}
    for config in git.glob("config*"):
        _git("config", "--file", config, "--unset-all", "core.worktree")
        _git("config", "--file", config, "core.bare", "false")
    for config in [*git.glob("config*"), *git.glob("modules/**/config")]:
        if config.is_file():
            _move_paths(config, moves)
    urls = _git("config", "--file", git / "config", "--get-regexp", r"^remote\..*\.url$")
    elsewhere = [line.split()[0] for line in urls.splitlines() if str(copy) not in line]
    where = git.parent.relative_to(copy.parent)
    return [
        f"In {where}, git's {key} leads elsewhere. A push really goes there." for key in elsewhere
    ]


def _pointed_to(pointer: Path) -> Path:
    target = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()
    return (pointer.parent / target).resolve()


def _move_paths(config: Path, moves: dict[str, str]) -> None:
    """Such as core.hooksPath, or a remote that is the project itself."""
    longest_first = sorted(moves, key=len, reverse=True)
    known = re.compile(f'({"|".join(map(re.escape, longest_first))})(?=[/"]|$)', re.MULTILINE)
    text = os.fsdecode(config.read_bytes())
    config.write_bytes(os.fsencode(known.sub(lambda found: moves[found[1]], text)))


def _git(*words: str | Path) -> str:
    try:
        done = subprocess.run(["git", *words], capture_output=True, errors="replace", cwd=os.sep)
    except FileNotFoundError:
        raise ExperimentError("the project has a .git, so copying it safely needs git") from None
    return done.stdout
