import pytest
from hypothesis import settings

from harness import toolchain
from harness.sandbox import Sandbox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=[toolchain.NEWEST_PI, toolchain.OLDEST_PI])
def box(request):
    """A sandbox, once for each supported end of Pi's versions."""
    with Sandbox(request.param) as sandbox:
        yield sandbox


@pytest.fixture
def newest():
    """For what the oldest Pi cannot do, and for what does not depend on Pi's version."""
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def bare(box):
    """The same Pi as in `box`, without the extension."""
    with Sandbox(box.pi_version) as sandbox:
        sandbox.extensions = []
        yield sandbox
