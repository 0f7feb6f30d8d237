"""`pi-skill-reinject doctor`."""

import json
import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import typer
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from .. import pi_process, places
from ..bootstrap import environment
from ..core.text import version_numbers
from ..edge.disk import Disk
from ..edge.log import log_path
from ..pi_process import PiError, PiModel
from ..protocol import Call, Host, Reply, Signal
from ..settings import Configuration
from .terminal import out, say, table

OLDEST_PI = (0, 84, 3)
HANDSHAKE_SECONDS = 20
OWN_PYTHON = "PI_SKILL_REINJECT_PYTHON"
STYLES = {"ok": "", "note": "yellow", "FAIL": "red"}


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    text: str


def run(pi: str) -> None:
    project = Path.cwd()
    files = Disk().layers(str(places.agent_dir()), str(project / places.PROJECT_DIR))
    configuration = Configuration(files, {})
    failed = False
    for verdict, subject, text in _findings(pi, project, configuration):
        say(f"{verdict:<5} {subject}: {text}", STYLES[verdict])
        failed |= verdict == "FAIL"
    out.print()
    values = configuration.settings.model_dump().items()
    rows = ([k, json.dumps(v, ensure_ascii=False), configuration.layers[k]] for k, v in values)
    table(["setting", "value", "from"], rows)
    out.print()
    for file in files:
        if os.path.exists(file.path):
            say(f"{file.layer}: {file.path}" + " (if Pi trusts it)" * (file.layer == "project"))
    say(f"log: {log_path()}")
    raise typer.Exit(int(failed))


def _findings(pi: str, project: Path, configuration: Configuration) -> Iterator[Finding]:
    yield from _sidecar()
    model = None
    try:
        executable = pi_process.find(pi)
        yield _pi_version(pi_process.version(executable))
    except PiError as error:
        yield Finding("FAIL", "Pi", str(error))
    else:
        try:
            model = pi_process.selected_model(executable, project, ["--offline"])
        except PiError as error:
            yield Finding("note", "model", f"its window was not checked. {error}")
    yield from (Finding("FAIL", "settings", problem) for problem in configuration.problems)
    if not configuration.settings.enabled:
        yield Finding("note", "settings", "restoring is off; in Pi, run /skill-reinject global on")
    yield _compaction(configuration, model)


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
        agent_dir=str(places.agent_dir()),
        project_dir=None,
        skills=[],
        commands=[],
        system_prompt="",
        tool_bytes=0,
    )
    command = [python, "-I", "-X", "utf8", str(places.PACKAGE / "launch.py")]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as sidecar:
        assert sidecar.stdin and sidecar.stdout and sidecar.stderr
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


def _pi_version(version: str) -> Finding:
    if version_numbers(version) >= OLDEST_PI:
        return Finding("ok", "Pi", version)
    oldest = ".".join(map(str, OLDEST_PI))
    return Finding("FAIL", "Pi", f"{version} is older than {oldest}; {pi_process.INSTALL}")


def _compaction(configuration: Configuration, model: PiModel | None) -> Finding:
    enabled, reserve, keep = configuration.compaction(model.key if model else "")
    if not enabled:
        text = "Pi's own is off; unless an extension compacts, set compaction.enabled to true"
        return Finding("note", "compaction", text)
    if not model:
        return Finding("ok", "compaction", f"reserveTokens {reserve:,}, keepRecentTokens {keep:,}")
    threshold = model.window - reserve
    if threshold <= 0:
        return Finding(
            "FAIL",
            "compaction",
            f"reserveTokens {reserve:,} fills the {model.window:,}-token window of {model.key}, "
            f"so it would loop; set compaction.reserveTokens to about {model.window // 4:,}",
        )
    if keep >= threshold:
        return Finding(
            "FAIL",
            "compaction",
            f"keepRecentTokens {keep:,} is not under the threshold of {threshold:,} for "
            f"{model.key}, so it would be idle at first and then loop; "
            f"set compaction.keepRecentTokens to about {threshold // 4:,}",
        )
    return Finding("ok", "compaction", f"{model.key} compacts at {threshold:,}, keeping {keep:,}")
