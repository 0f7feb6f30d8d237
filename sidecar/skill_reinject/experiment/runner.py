"""Run the arms in the real Pi, each in a fresh copy of the project."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from .. import pi_process, places
from ..audit.replay import audit
from ..audit.session_file import SessionFile
from ..core.skill_format import SkillFile
from ..edge import settings_file
from ..protocol import Json
from ..settings import SECTION
from .design import (
    ARMS,
    DESIGN_FILE,
    OUTCOME_FILE,
    SESSION_FILE,
    Arm,
    Design,
    ExperimentError,
    Outcome,
    save,
)

SUMMARY_ALLOWANCE = 2_000
SMALL_WINDOW = 16_384
# Runs differ a little in size, and each must still cross the threshold.
MARGIN_TOKENS = 30
LEAST_KEPT_TOKENS = 50


def schedule(runs: int) -> list[tuple[int, Arm]]:
    """Each round starts with another arm, so that drift and warm caches favour none."""
    return [(n + 1, ARMS[(n + turn) % len(ARMS)]) for n in range(runs) for turn in range(len(ARMS))]


class Runner:
    def __init__(self, design: Design, pi: str, folder: Path) -> None:
        self.design = design
        self._pi = pi
        self._folder = folder.absolute()
        self._skill = SkillFile(_read(design.task.skill))
        self._options = ["-a", "--model", design.model, *design.pi_options]
        with self._fresh_project() as project:
            self.model = pi_process.selected_model(pi, project, self._options)
        if (design.compact_at or 0) >= self.model.window:
            raise ExperimentError(f"--compact-at must be under the window of {self.model.window:,}")

    def run(self) -> Iterator[tuple[int, Outcome]]:
        self._folder.mkdir(parents=True, exist_ok=True)
        save(self._folder / DESIGN_FILE, self.design)
        for index, (number, arm) in enumerate(schedule(self.design.runs)):
            folder = self._folder / f"{number:03}-{arm}"
            folder.mkdir()
            outcome = self._run_once(arm, folder)
            save(folder / OUTCOME_FILE, outcome)
            if index == 0:
                if outcome.error:
                    raise ExperimentError(
                        f"the first run failed, so no more were made: {outcome.error}"
                    )
                self._settle_threshold(folder / SESSION_FILE)
            yield number, outcome

    def _settle_threshold(self, baseline: Path) -> None:
        """Halfway through the task if that leaves room to restore, and before its last request."""
        compact_at, sizes = self.design.compact_at, audit(baseline).context_sizes
        if compact_at is None:
            if len(sizes) < 2 or not sizes[-2]:
                raise ExperimentError(
                    "the task made a single request, or the model reports no token counts, so "
                    "there is nowhere to compact. Add a --prompt, or give --compact-at"
                )
            roomy = sizes[0] + 2 * self._skill.tokens + SUMMARY_ALLOWANCE
            latest = sizes[-2] - (sizes[-2] - sizes[0]) // 10 - MARGIN_TOKENS
            compact_at = max(1, min(max(roomy, sizes[-1] // 2), latest))
        # Lowering the threshold alone would leave Pi nothing to summarise.
        growth = compact_at - min(sizes, default=0)
        keep_recent = self.design.keep_recent or max(LEAST_KEPT_TOKENS, growth // 4)
        settled = {"compact_at": compact_at, "keep_recent": keep_recent}
        self.design = self.design.model_copy(update=settled)
        save(self._folder / DESIGN_FILE, self.design)

    def _run_once(self, arm: Arm, folder: Path) -> Outcome:
        task = self.design.task
        first, *rest = task.prompts
        if task.padding and self.model.window > SMALL_WINDOW:
            rest.insert(0, task.padding)
        command = [self._pi, "-p", "-e", str(places.shim()), "--skill", str(task.skill)]
        command += ["--session", str(folder / SESSION_FILE), *self._options, "--"]
        command.append(f"/skill:{self._skill.name_at(str(task.skill))} {first}")
        # Pi takes a word that starts with @ for a file.
        command += [f" {prompt}" if prompt.startswith("@") else prompt for prompt in rest]
        with self._fresh_project() as project:
            self._configure(project, arm)
            started = time.monotonic()
            code = self._execute(command, project, folder / "answer.txt", folder / "errors.txt")
            seconds = time.monotonic() - started
            if code != 0:
                said = _read(folder / "errors.txt").strip().rpartition("\n")[2][:300]
                error = "it ran out of time" if code is None else said or f"Pi exited with {code}"
                return Outcome(arm=arm, success=False, seconds=seconds, error=error)
            if unanswered := _earlier_error(folder / SESSION_FILE):
                return Outcome(arm=arm, success=False, seconds=seconds, error=unanswered)
            success = not task.pattern or bool(
                re.search(task.pattern, _read(folder / "answer.txt"))
            )
            if task.check:
                log = folder / "check.txt"
                success &= self._execute(task.check, project, log, log) == 0
        return Outcome(arm=arm, success=success, seconds=seconds)

    def _execute(
        self, command: str | list[str], cwd: Path, output: Path, errors: Path
    ) -> int | None:
        """The exit code, or None at the time limit. A string is the user's own shell command."""
        with (
            output.open("ab") as stdout,
            errors.open("ab") as stderr,
            subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            ) as process,
        ):
            try:
                return process.wait(self.design.timeout)
            except subprocess.TimeoutExpired:
                return None
            finally:
                process.terminate()  # On this signal, Pi also ends the tools that it started.

    @contextmanager
    def _fresh_project(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(
            prefix="pi-experiment-", ignore_cleanup_errors=True
        ) as top:
            copy, source = Path(top, "project"), self.design.task.project
            if not source:
                copy.mkdir()
            else:

                def results(folder: str, names: list[str]) -> list[str]:
                    return [name for name in names if _holds_results(Path(folder, name))]

                shutil.copytree(source, copy, symlinks=True, ignore=results)
                # Writing through a link would change the user's own settings.
                if (config := copy / places.PROJECT_DIR).is_symlink():
                    config.unlink()
                    shutil.copytree(source / places.PROJECT_DIR, config, symlinks=True)
            yield copy

    def _configure(self, project: Path, arm: Arm) -> None:
        relative = Path(places.PROJECT_DIR, settings_file.FILE_NAME)
        settings = settings_file.read(str((self.design.task.project or project) / relative))
        compaction: Json = {"enabled": arm != "baseline"}
        if arm != "baseline" and self.design.compact_at:
            limits = {
                "reserveTokens": self.model.window - self.design.compact_at,
                "keepRecentTokens": self.design.keep_recent,
            }
            # An override for this model in the user's settings would beat the plain values.
            compaction |= {**limits, "modelOverrides": {self.model.key: limits}}
        own = settings.get(SECTION)
        ours = {"enabled": arm == "restored", "postponeFinalCompaction": False}
        settings |= {
            "compaction": compaction,
            SECTION: (own if isinstance(own, dict) else {}) | ours,
        }
        (project / relative).parent.mkdir(exist_ok=True)
        (project / relative).unlink(missing_ok=True)
        (project / relative).write_text(json.dumps(settings, indent=2))


def _earlier_error(session: Path) -> str | None:
    """Pi's exit code speaks only of the last prompt."""
    error = None
    for entry in chain.from_iterable(SessionFile(session).batches()):
        message = entry.get("message", {})
        if message.get("role") == "user" and error:
            return str(error)[:300]
        if message.get("role") == "assistant":
            error = message.get("stopReason") == "error" and message.get("errorMessage")
    return None


def _holds_results(path: Path) -> bool:
    """Earlier runs' answers must not be within the model's reach."""
    return os.path.isdir(path / f"001-{ARMS[0]}") and os.path.isfile(path / DESIGN_FILE)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
