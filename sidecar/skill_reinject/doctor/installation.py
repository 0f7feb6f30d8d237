"""The checks that start a sidecar or a Pi, and so belong outside Pi."""

import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from .. import __version__, pi_process, places
from ..bootstrap import environment
from ..core.budget.limits import ContextLimits
from ..core.budget.outlook import Demand, Outlook
from ..core.budget.sharing import Contents
from ..core.text import version_numbers
from ..protocol import Call, Host, Reply, Signal
from ..settings import Configuration
from . import checks, room
from .checks import Finding

HANDSHAKE_SECONDS = 20
# Roughly Pi's own system prompt and tools. Only a running session knows what is added to them.
BARE_PI = Contents(system_prompt=800, tools=700)
OWN_PYTHON = "PI_SKILL_REINJECT_PYTHON"


def findings(pi: str, project: Path, configuration: Configuration) -> Iterator[Finding]:
    yield Finding("ok", "pi-skill-reinject", f"version {__version__}")
    yield from _sidecar()
    try:
        executable = pi_process.find(pi)
        version = pi_process.version(executable)
    except pi_process.PiError as error:
        yield Finding("FAIL", "Pi", str(error))
        yield from _settings(configuration, None, "")
        yield from checks.subagents(configuration, [], str(places.extension()))
        return
    yield checks.pi_version(version)
    state = pi_process.ask(executable, project, ["--offline"])
    loaded = (state.commands or {}).get("skill-reinject")
    if state.commands is not None:
        yield _extension(loaded)
    if not state.model:
        yield Finding("note", "model", f"its window was not checked. {state.why_no_model}")
    yield from _settings(configuration, state.model, version)
    # A child must load the same copy as its parent, which may not be this command's own.
    yield from checks.subagents(configuration, [], loaded or str(places.extension()))


def _settings(
    configuration: Configuration, model: pi_process.PiModel | None, pi_version: str
) -> Iterator[Finding]:
    key, window, longest_answer, *_ = model or pi_process.PiModel("", 0, 0)
    compaction = configuration.compaction(key)
    max_tokens = configuration.settings.max_tokens
    limits = ContextLimits(key, window, longest_answer, compaction.reserve_tokens, max_tokens)
    outlook = Outlook(limits, BARE_PI, Demand(), compaction)
    if configuration.settings.enabled:
        outlook = outlook.fitted()
    yield from checks.settings(configuration)
    yield from room.findings(outlook, key, configuration, pi_version)


def _extension(path: str | None) -> Finding:
    if path is not None:
        return Finding("ok", "extension", f"Pi loads {path}")
    remedy = f'pi install "{places.extension()}"'
    return Finding(
        "warn", "extension", f"Pi does not load it, so nothing is restored; run {remedy}"
    )


def _sidecar() -> Iterator[Finding]:
    """The shim's order of interpreters, for the copy of the shim that `path` prints."""
    if python := os.environ.get(OWN_PYTHON, ""):
        source, remedy = f"set by {OWN_PYTHON}", f"correct or unset {OWN_PYTHON}"
    elif places.is_wheel():
        python, source, remedy = sys.executable, "the wheel's own", "reinstall pi-skill-reinject"
    else:
        folder = environment.managed_environment()
        python, source = str(environment.interpreter(folder)), "built in the cache"
        remedy = f"delete {folder}, and it will be built again"
        if environment.build(str(folder)):
            yield Finding("FAIL", "environment", "it cannot be built; the line above says why")
            return
    try:
        probe = subprocess.run([python, "-V"], capture_output=True, errors="replace", timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        yield Finding("FAIL", "Python", f"{python} does not run ({error}); {remedy}")
        return
    version = (probe.stdout or probe.stderr).strip()
    if version_numbers(version) < (3, 11):
        yield Finding("FAIL", "Python", f"{python} is {version}, older than 3.11; {remedy}")
        return
    yield Finding("ok", "Python", version)
    if problem := _handshake(python):
        yield Finding("FAIL", "handshake", f"{problem}; {remedy}")
    else:
        yield Finding("ok", "environment", f"{python} ({source})")
        yield Finding("ok", "handshake", "the sidecar started, accepted its token and answered")


def _handshake(python: str) -> str | None:
    token, pipe = secrets.token_hex(16), subprocess.PIPE
    host = Host(
        version="",
        mode="print",
        cwd="",
        home="",
        agent_dir="",
        project_dir=None,
        skills=[],
        commands=[],
        system_prompt="",
        tool_bytes=0,
    )
    command = [python, "-I", "-X", "utf8", str(places.PACKAGE / "launch.py")]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as sidecar:
        assert sidecar.stdin
        assert sidecar.stdout
        assert sidecar.stderr
        timer = threading.Timer(HANDSHAKE_SECONDS, sidecar.kill)
        timer.start()
        try:
            sidecar.stdin.write(f"{token}\n".encode())
            address = f"ws://127.0.0.1:{int(sidecar.stdout.readline())}"
            headers = {"Authorization": f"Bearer {token}"}
            with connect(address, additional_headers=headers, proxy=None) as socket:
                socket.send(
                    Call(session="", event=Signal(type="open"), host=host).model_dump_json()
                )
                return Reply.model_validate_json(socket.recv()).error or None
        except (OSError, ValueError, WebSocketException) as error:
            sidecar.kill()
            said = sidecar.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
            return said or f"the sidecar did not answer ({error})"
        finally:
            timer.cancel()
