"""Ask the user's Pi about itself, without a request to any model."""

import json
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

ANSWER_SECONDS = 60
INSTALL = "install Pi with `npm install -g @earendil-works/pi-coding-agent` (Node 22.19 or later)"


class PiError(Exception):
    pass


class PiModel(NamedTuple):
    key: str
    window: int
    longest_answer: int
    # In USD for a million tokens.
    input_price: float = 0
    output_price: float = 0


class PiState(NamedTuple):
    model: PiModel | None
    # The file behind each slash command. None if Pi did not get as far as answering.
    commands: dict[str, str] | None
    why_no_model: str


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


def ask(pi: str, cwd: Path, options: Sequence[str] = ()) -> PiState:
    command, pipe = [pi, "--mode", "rpc", "--no-session", *options], subprocess.PIPE
    answers: dict[str, Any] = {}
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, cwd=cwd, stdin=pipe, stdout=pipe, stderr=errors) as process,
    ):
        assert process.stdin
        assert process.stdout
        timer = threading.Timer(ANSWER_SECONDS, process.kill)
        timer.daemon = True
        timer.start()
        with suppress(OSError):
            process.stdin.write(b'{"type": "get_state"}\n{"type": "get_commands"}\n')
            process.stdin.flush()
        for line in process.stdout:
            with suppress(ValueError, KeyError, TypeError):
                response = json.loads(line)
                answers[response["command"]] = response.get("data") or {}
            if len(answers) == 2:
                break
        process.communicate()
        timer.cancel()
        errors.seek(0)
        said = errors.readline(400).decode(errors="replace").removesuffix("See:\n")
    return PiState(
        _model_in(answers.get("get_state", {})),
        _commands_in(answers.get("get_commands", {})),
        f"Pi has no usable model; see `pi --list-models`. {said}".strip(),
    )


def _model_in(state: dict[str, Any]) -> PiModel | None:
    model = state.get("model") or {}
    if model.get("contextWindow", 0) <= 0:
        return None
    cost = model.get("cost") or {}
    return PiModel(
        key=f"{model.get('provider')}/{model.get('id')}",
        window=model["contextWindow"],
        longest_answer=model.get("maxTokens", 0),
        input_price=cost.get("input") or 0,
        output_price=cost.get("output") or 0,
    )


def _commands_in(answer: dict[str, Any]) -> dict[str, str] | None:
    if answer.get("commands") is None:
        return None
    return {each["name"]: each.get("sourceInfo", {}).get("path", "") for each in answer["commands"]}
