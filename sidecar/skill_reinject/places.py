"""Where things are, for the commands that run outside Pi."""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

PACKAGE = Path(__file__).resolve().parent


def is_wheel() -> bool:
    return (PACKAGE / "extension_shim").is_dir()


def extension() -> Path:
    root = PACKAGE if is_wheel() else PACKAGE.parents[1]
    return root / "extensions" / "pi-skill-reinject" / "index.ts"


class Places(NamedTuple):
    """Pi's folders. A fork of Pi has another name, and may have another config folder."""

    name: str = "pi"
    config_dir: str = ".pi"

    @classmethod
    def of(cls, pi: str, config_dir: str | None = None) -> "Places":
        """As Pi itself does, go by `piConfig` in the package.json nearest to the executable."""
        executable = shutil.which(pi)
        folders = Path(executable).resolve().parents if executable else ()
        config = {}
        for folder in folders:
            with suppress(OSError, ValueError, KeyError, TypeError):
                config = dict(json.loads((folder / "package.json").read_bytes())["piConfig"])
                break
        its_own_folder = config.get("configDir") or ".pi"
        return cls(config.get("name") or "pi", config_dir or its_own_folder)

    @property
    def agent_dir(self) -> Path:
        chosen = self.variable("CODING_AGENT_DIR")
        return Path(chosen).expanduser() if chosen else Path.home() / self.config_dir / "agent"

    def variable(self, ending: str) -> str | None:
        return os.environ.get(f"{self.name.upper()}_{ending}")

    def settings_folders(self, project: Path) -> tuple[str, str]:
        return str(self.agent_dir), str(project / self.config_dir)

    def project_sessions(self, project: Path) -> Path:
        """Pi's default folder for the sessions that were started in `project`."""
        flat = re.sub(r"[/\\:]", "-", re.sub(r"^[/\\]", "", str(project)))
        return self.agent_dir / "sessions" / f"--{flat}--"
