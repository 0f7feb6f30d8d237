"""The shim's unit tests, which Node's own runner runs."""

import subprocess
from pathlib import Path

import pytest

from harness import toolchain


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.glob("*.test.ts")), ids=Path.name.fget
)
def test_with_node(file, tmp_path):
    toolchain.link_node_modules()
    environment = {**toolchain.environment(), "XDG_CACHE_HOME": str(tmp_path)}
    command = [toolchain.node(), "--test", file]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
