"""A real sidecar on a free loopback port."""

import json
import os
import subprocess
import sys

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from harness import toolchain
from skill_reinject.edge.log import MAX_BYTES

CREDENTIALS = {"Authorization": "Bearer secret"}
CLOSE = json.dumps({"session": "none", "event": {"type": "close"}})


@pytest.fixture
def address(tmp_path):
    command = [sys.executable, "-I", toolchain.PACKAGE / "launch.py"]
    environment, pipe = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}, subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, bufsize=0) as sidecar:
        sidecar.stdin.write(b"secret\n")
        yield f"ws://127.0.0.1:{int(sidecar.stdout.readline())}"
    assert sidecar.returncode == 0


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": "Bearer secreT"}, 401),
        ({**CREDENTIALS, "Origin": "http://localhost"}, 403),
        ({**CREDENTIALS, "Origin": "null"}, 403),
    ],
)
def test_strangers_are_refused_and_the_shim_is_still_served(address, headers, status):
    with (
        pytest.raises(InvalidStatus) as refusal,
        connect(address, additional_headers=headers, proxy=None),
    ):
        pass
    assert refusal.value.response.status_code == status
    with connect(address, additional_headers=CREDENTIALS, proxy=None) as socket:
        socket.send([CLOSE[:9], CLOSE[9:]])
        assert json.loads(socket.recv())["type"] == "effects"


def test_a_bad_call_gets_an_error_and_the_log_stays_small_and_free_of_its_text(address, tmp_path):
    with connect(address, additional_headers=CREDENTIALS, proxy=None) as socket:
        for _ in range(3_000):
            socket.send('{"session": "confidential words", "event": "confidential words"}')
            assert "ValidationError; see" in json.loads(socket.recv())["error"]
    logs = [file.read_text() for file in tmp_path.glob("*/sidecar.log*")]
    assert len(logs) == 2
    assert max(map(len, logs)) <= MAX_BYTES
    assert "ValidationError" in logs[0]
    assert "confidential" not in "".join(logs)


def test_the_sidecar_loads_nothing_of_the_command_line():
    probe = (
        "import sys, skill_reinject.edge.server, skill_reinject.edge.watcher; print(*sys.modules)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", probe], cwd=toolchain.PACKAGE.parent, text=True
    )
    assert not {"rich", "typer", "click", "skill_reinject.cli"} & set(loaded.split())
