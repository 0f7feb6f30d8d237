"""Build the sidecar's Python environment from its lock file, with the standard library alone."""

import hashlib
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from .cache import cache_dir

LOCK_FILE = Path(__file__).parents[1] / "requirements.txt"
PREFIX = "env-"
STEP_SECONDS = 300
PACKAGES = ["--require-hashes", "--no-deps", "-r", str(LOCK_FILE)]
CANNOT_CREATE = "cannot create a Python environment ({}); install uv or python3-venv"
CANNOT_INSTALL = "cannot install its Python packages ({}); connect to the network once"
OR_OWN_PYTHON = (
    "or set PI_SKILL_REINJECT_PYTHON to a Python that has pydantic, ruamel.yaml, watchdog and "
    "websockets"
)


class SetupError(Exception):
    pass


def managed_environment() -> Path:
    """Named after the lock file, as in python.ts: only new dependencies cause a rebuild."""
    return Path(cache_dir(), PREFIX + hashlib.sha256(LOCK_FILE.read_bytes()).hexdigest()[:12])


def interpreter(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def build(folder: str) -> int:
    target = Path(folder)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(target.parent / "build.lock", "w") as lock:
            _wait_for(lock)
            if not _works(target):
                _build_alone(target)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        print(
            f"cannot write to {target.parent} ({error.strerror}); "
            f"point XDG_CACHE_HOME at a writable folder, {OR_OWN_PYTHON}",
            file=sys.stderr,
        )
        return 1
    return 0


def _wait_for(lock: IO[str]) -> None:
    """The system releases this lock when its holder dies, so a killed build blocks nobody."""
    if sys.platform == "win32":
        import msvcrt

        for _ in range(STEP_SECONDS // 10):
            with suppress(OSError):  # Each attempt waits for ten seconds.
                msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
                break
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX)


def _works(environment: Path) -> bool:
    python = interpreter(environment)
    imports = "import pydantic, watchdog.observers, websockets.server, ruamel.yaml"
    probe = [str(python), "-I", "-c", imports]
    return python.exists() and subprocess.run(probe, capture_output=True).returncode == 0


def _build_alone(target: Path) -> None:
    """Build beside the target and rename, so that nobody ever runs half an environment."""
    draft = Path(tempfile.mkdtemp(prefix=f"{PREFIX}draft-", dir=target.parent))
    try:
        uv = shutil.which("uv")
        if not (uv and _installs_with_uv(uv, draft)):
            _install_with_pip(draft)
        for old in target.parent.glob(f"{PREFIX}*"):
            if old != draft:
                shutil.rmtree(old, ignore_errors=True)
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _installs_with_uv(uv: str, draft: Path) -> bool:
    """uv does not read pip.conf, so it can fail where pip would not."""
    try:
        _run(CANNOT_CREATE, sys.executable, "-I", "-m", "venv", "--without-pip", draft)
        python = interpreter(draft)
        _run(CANNOT_INSTALL, uv, "pip", "install", "--compile-bytecode", "-p", python, *PACKAGES)
    except SetupError:
        if importlib.util.find_spec("ensurepip") is None:
            raise  # There is no pip to try, so uv's error is the one to report.
        return False
    return True


def _install_with_pip(draft: Path) -> None:
    _run(CANNOT_CREATE, sys.executable, "-I", "-m", "venv", "--clear", draft)
    pip = ["-I", "-m", "pip", "install", "--retries=1", "--disable-pip-version-check"]
    _run(CANNOT_INSTALL, interpreter(draft), *pip, "--timeout=20", *PACKAGES)


def _run(failure: str, *command: str | Path) -> None:
    try:
        result = subprocess.run(
            command,
            # Not the user's folder, whose uv.toml would apply, nor one that is to be renamed.
            cwd=Path(sys.executable).anchor,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=STEP_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise SetupError(f"{failure.format('it took too long')}, {OR_OWN_PYTHON}") from None
    if result.returncode:
        last_line = result.stdout.strip().rpartition("\n")[2].strip()[:200]
        raise SetupError(f"{failure.format(last_line)}, {OR_OWN_PYTHON}")
