"""Package metadata is not imported at the start, and is there for whoever does want it."""

import subprocess
import sys

import pydantic

from harness.toolchain import PACKAGE

PROGRAM = """
import sys
from skill_reinject.bootstrap.quick_start import put_off_package_metadata
put_off_package_metadata()
from skill_reinject.edge import server
server.Reply(type="busy")
print("importlib.metadata._adapters" in sys.modules)
import importlib.metadata
print(importlib.metadata.version("pydantic"))
"""


def test_the_start_does_without_it_and_a_later_use_gets_the_real_one():
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=PACKAGE.parent)
    assert printed.decode().split() == ["False", pydantic.VERSION]
