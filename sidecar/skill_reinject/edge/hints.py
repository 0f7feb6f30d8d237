"""Remember which hints the user has seen, with an empty file for each."""

import os

from ..protocol import Host


def claim_hint(host: Host, name: str) -> bool:
    if not host.has_settings_files:
        return False
    try:
        with open(os.path.join(host.agent_dir, f"skill-reinject-{name}-shown"), "x"):
            return True
    except OSError:
        return False
