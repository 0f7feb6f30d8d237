"""Where things are, for the commands that run outside Pi."""

import os
import re
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
PROJECT_DIR = ".pi"


def is_wheel() -> bool:
    return (PACKAGE / "extension_shim").is_dir()


def shim() -> Path:
    return (PACKAGE if is_wheel() else PACKAGE.parents[1]) / "extension_shim" / "index.ts"


def agent_dir() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()


def project_sessions(project: Path) -> Path:
    """Pi's default folder for the sessions that were started in `project`."""
    flat = re.sub(r"[/\\:]", "-", re.sub(r"^[/\\]", "", str(project)))
    return agent_dir() / "sessions" / f"--{flat}--"


def settings_folders(project: Path) -> tuple[str, str]:
    return str(agent_dir()), str(project / PROJECT_DIR)
