"""The folder that holds the sidecar's environment and its log."""

import os
from pathlib import Path


def cache_dir() -> str:
    base = os.environ.get("XDG_CACHE_HOME", "")
    return os.path.join(
        base if os.path.isabs(base) else Path.home() / ".cache", "pi-skill-reinject"
    )
