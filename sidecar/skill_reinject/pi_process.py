"""Ask the user's Pi about itself, without a request to any model."""

import json
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

ANSWER_SECONDS = 60
INSTALL = "install Pi with `npm install -g @earendil-works/pi-coding-agent` (Node 22.19 or later)"


class PiError(Exception):
    pass


class PiModel(NamedTuple):
    key: str
    window: int


def find(command: str) -> str:
    if found := shutil.which(command):
        return str(Path(found).absolute())
    raise PiError(f"{command} was not found; {INSTALL}, or give its path with --pi")


def version(pi: str) -> str:
    try:
        result = subprocess.run(
            [pi, "--version"], capture_output=True, errors="replace", timeout=ANSWER_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise PiError(f"{pi} does not run ({error}); {INSTALL}") from error
    if result.returncode:
        raise PiError(f"{pi} --version failed; {INSTALL}")
    return (result.stdout or result.stderr).strip()


def selected_model(pi: str, cwd: Path, options: Sequence[str] = ()) -> PiModel:
    command, pipe = [pi, "--mode", "rpc", "--no-session", *options], subprocess.PIPE
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            command, cwd=cwd, stdin=pipe, stdout=pipe, stderr=errors, bufsize=0
        ) as process,
    ):
        assert process.stdin and process.stdout
        timer = threading.Timer(ANSWER_SECONDS, process.kill)
        timer.start()
        with suppress(OSError):
            process.stdin.write(b'{"type": "get_state"}\n')
        state = next((line for line in process.stdout if b'"get_state"' in line), b"")
        process.communicate()
        timer.cancel()
        with suppress(ValueError, KeyError, TypeError):
            model = json.loads(state)["data"]["model"]
            if model["contextWindow"] > 0:
                return PiModel(f"{model['provider']}/{model['id']}", model["contextWindow"])
        errors.seek(0)
        said = errors.readline(400).decode(errors="replace").removesuffix("See:\n")
    raise PiError(f"Pi has no usable model; see `pi --list-models`. {said}".strip())
