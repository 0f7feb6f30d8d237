"""Fetch the pinned development tools into the user's cache, once. Standard library only."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]
SHIM = ROOT / "extension_shim" / "index.ts"
PACKAGE = ROOT / "sidecar" / "skill_reinject"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = CACHE / "pi-skill-reinject-dev"

PI_PACKAGE = "@earendil-works/pi-coding-agent"
# The weekly job sets this variable to the latest release.
NEWEST_PI = os.environ.get("NEWEST_PI") or "1.11.0"
OLDEST_PI = "0.84.3"
BUN = "1.5.0"
OLDEST_NODE = (22, 19)
LINTERS = ("typescript@7.1.2", "@biomejs/biome@2.6.11", "@types/node@24")


def provide(name: str, install: Callable[[Path], object]) -> Path:
    folder = TOOLS / name
    TOOLS.mkdir(parents=True, exist_ok=True)
    with open(TOOLS / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            print(f"Installing {name} into {TOOLS} ...", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            try:
                install(folder)
            except (OSError, subprocess.CalledProcessError) as error:
                sys.exit(f"Could not install {name}: {error}")
            (folder / ".complete").touch()
    return folder


def run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=TOOLS, env=env)


def from_conda(name: str, spec: str) -> Path:
    def install(folder: Path) -> None:
        run(
            "micromamba",
            "create",
            "-yq",
            "-p",
            folder,
            "--override-channels",
            "-c",
            "conda-forge",
            spec,
        )

    return provide(name, install) / "bin"


def from_npm(name: str, *packages: str, env: dict[str, str] | None = None) -> Path:
    def install(folder: Path) -> None:
        run("npm", "install", "--loglevel=error", "--prefix", folder, *packages, env=env)

    return provide(name, install) / "node_modules"


@cache
def node() -> Path:
    if found := shutil.which("node"):
        version = subprocess.run([found, "--version"], capture_output=True, text=True).stdout
        if tuple(int(n) for n in version.lstrip("v").split(".")[:2] if n) >= OLDEST_NODE:
            return Path(found)
    if shutil.which("micromamba"):
        return from_conda("node-24-conda", "nodejs=24") / "node"
    return from_npm("node-24-npm", "node@24") / "node" / "bin" / "node"


@cache
def environment() -> dict[str, str]:
    """With only our Node put first on PATH: conda's folder has other programs too."""

    def link(folder: Path) -> None:
        folder.mkdir()
        (folder / "node").symlink_to(node())

    first = provide(f"path-{_short_hash(bytes(node()))}", link)
    return {**os.environ, "PATH": f"{first}{os.pathsep}{os.environ['PATH']}"}


@cache
def pi(version: str = NEWEST_PI) -> Path:
    return from_npm(f"pi-{version}", f"{PI_PACKAGE}@{version}", env=environment()) / ".bin" / "pi"


@cache
def bun() -> Path:
    return from_npm(f"bun-{BUN}", f"bun@{BUN}", env=environment()) / ".bin" / "bun"


def typescript_tools() -> Path:
    packages = (*LINTERS, f"{PI_PACKAGE}@{NEWEST_PI}")
    return from_npm(f"lint-{_short_hash(str(packages).encode())}", *packages, env=environment())


def link_node_modules() -> None:
    """tsc, editors and the shim's unit tests find Pi through this link."""
    modules = ROOT / "node_modules"
    if modules.is_symlink() or not modules.exists():
        # It is replaced in one step, since other tests may be using it.
        new = ROOT / f"node_modules.{os.getpid()}"
        new.symlink_to(typescript_tools())
        new.replace(modules)


@cache
def tmux() -> Path | None:
    if found := shutil.which("tmux"):
        return Path(found)
    return from_conda("tmux", "tmux") / "tmux" if shutil.which("micromamba") else None


def python(*more: str) -> Path:
    """An interpreter with the project's dependencies, the test runner and the linters."""
    requirements = ROOT / "scripts" / "requirements.txt"

    def install(folder: Path) -> None:
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin/python", "-m", "pip", "install", "-qq", "-r", requirements, *more)

    wanted = requirements.read_bytes() + " ".join(more).encode()
    return provide(f"python-{_short_hash(wanted)}", install) / "bin" / "python"


@cache
def build_sidecar_environment() -> None:
    """Build it here, where the user's pip settings apply. A sandbox has a home of its own."""
    sys.path.insert(0, str(PACKAGE.parent))
    from skill_reinject.bootstrap.environment import build, managed_environment

    if not managed_environment().exists():
        print("Building the sidecar's Python environment ...", file=sys.stderr, flush=True)
    if build(str(managed_environment())):
        sys.exit(1)


def become(*arguments: str) -> NoReturn:
    """Carry on as the development Python, with the project importable."""
    interpreter = python()
    paths = os.pathsep.join(str(ROOT / folder) for folder in ("sidecar", "scripts"))
    os.chdir(ROOT)
    os.execve(interpreter, [str(interpreter), *arguments], {**os.environ, "PYTHONPATH": paths})


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]
