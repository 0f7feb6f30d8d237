"""Each way to install runs the main job, from outside the checkout."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import toolchain
from harness.rpc import eventually
from skill_reinject import __version__
from support import (
    ONLY_NEWEST,
    assert_promise,
    copy_of_checkout,
    through_compaction,
    with_empty_cache,
)

TOOLS = Path(sys.executable).parent
PIPX_FOLDERS = {"HOME": "pipx", "BIN_DIR": "bin", "MAN_DIR": "man"}


def succeed(box, *command):
    result = box.execute(command)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pi_says(box, *words):
    box.extensions = []
    return succeed(box, "env", "-u", "PI_OFFLINE", *box.command(words))


def does_the_main_job(box):
    box.extensions = []
    box.add_skill("alpha")
    pi = box.start()
    through_compaction(box, pi, "/skill:alpha")
    assert_promise(box, alpha=1)
    (sidecar,) = pi.sidecars()
    command = subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(sidecar)], text=True)
    pi.stop()
    box.model.requests.clear()
    return command


def test_the_readmes_first_install_command_from_a_clone(box):
    clone = copy_of_checkout(box.root / "my extension")
    command = (clone / "README.md").read_text().partition("```sh\n")[2].partition("\n")[0]
    assert command.startswith("pi install")
    path = f"PATH={toolchain.pi(box.pi_version).parent}:{box.env['PATH']}"
    succeed(box, "env", path, "sh", "-c", f'cd "$0" && {command}', clone)
    assert "my extension" in does_the_main_job(box)


@ONLY_NEWEST
def test_the_npm_tarball(box):
    succeed(box, "npm", "pack", "--pack-destination", box.root, toolchain.ROOT)
    shutil.unpack_archive(box.root / f"pi-skill-reinject-{__version__}.tgz", box.root / "unpacked")
    package = box.root / "unpacked" / "package"
    assert (package / "CHANGELOG.md").exists()
    unwanted = {"tests", "scripts", "node_modules", "__pycache__", ".github"}
    assert not unwanted & {path.name for path in package.rglob("*")}
    pi_says(box, "install", str(package))
    assert str(package) in does_the_main_job(box)


@ONLY_NEWEST
def test_the_path_in_the_settings(box):
    shim = copy_of_checkout(box.root / "copy") / "extension_shim" / "index.ts"
    settings = json.loads(box.settings.read_text())
    box.settings.write_text(json.dumps({**settings, "extensions": [str(shim)]}))
    assert str(box.root / "copy") in does_the_main_job(box)


@ONLY_NEWEST
def test_a_git_url_and_its_updates(box):
    cache = with_empty_cache(box)
    repository = copy_of_checkout(box.root / "served" / "team" / "pi-skill-reinject.git")

    def commit():
        git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@invalid"]
        for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Change"]):
            succeed(box, *git, *words)

    def update_after_changing(file):
        with (repository / file).open("a") as changed:
            changed.write("# A change.\n")
        commit()
        pi_says(box, "update", "--extensions")
        does_the_main_job(box)
        (environment,) = cache.glob("env-*")
        return environment.name, (environment / "pyvenv.cfg").stat().st_mtime_ns

    commit()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = [
        "--export-all",
        "--listen=127.0.0.1",
        f"--port={port}",
        f"--base-path={box.root}/served",
    ]
    executable = Path(succeed(box, "git", "--exec-path").strip(), "git-daemon")
    with subprocess.Popen([executable, *serve]) as daemon:
        try:
            url = f"git://127.0.0.1:{port}/team/pi-skill-reinject.git"
            eventually(lambda: box.execute(["git", "ls-remote", url]).returncode == 0)
            pi_says(box, "install", f"git:{url}")
            assert str(box.agent / "git") in does_the_main_job(box)
            assert not list(box.agent.glob("git/**/node_modules/*/pi-coding-agent"))
            first = update_after_changing("README.md")
            assert update_after_changing("sidecar/skill_reinject/launch.py") == first
            assert update_after_changing("sidecar/skill_reinject/requirements.txt")[0] != first[0]
        finally:
            daemon.terminate()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = copy_of_checkout(tmp_path_factory.mktemp("wheel"))
    subprocess.run(
        [TOOLS / "uv", "build", "-q", "--python", sys.executable], cwd=source, check=True
    )
    return next(source.glob("dist/*.whl"))


@pytest.mark.parametrize("installer", ["pip", "pipx", "uv"])
def test_a_wheel_uses_its_own_interpreter(newest, wheel, installer):
    cache, home = with_empty_cache(newest), newest.root / "installed here"
    if installer == "pip":
        succeed(newest, sys.executable, "-m", "venv", home)
        succeed(newest, home / "bin" / "python", "-m", "pip", "install", wheel)
    elif installer == "pipx":
        newest.env |= {f"PIPX_{k}": str(home / v) for k, v in PIPX_FOLDERS.items()}
        succeed(newest, TOOLS / "pipx", "install", wheel)
    else:
        newest.env |= {"UV_TOOL_DIR": str(home / "tools"), "UV_TOOL_BIN_DIR": str(home / "bin")}
        succeed(newest, "uv", "tool", "install", "--python", "python3", wheel)
    command = home / "bin" / "pi-skill-reinject"
    assert succeed(newest, command, "--version") == f"pi-skill-reinject {__version__}\n"
    (shim,) = succeed(newest, command, "path").splitlines()
    pi_says(newest, "install", shim)
    assert does_the_main_job(newest).startswith(str(home))
    assert not list(cache.glob("env-*"))
    assert "the wheel's own" in succeed(newest, command, "doctor", "--pi", newest.command()[0])
