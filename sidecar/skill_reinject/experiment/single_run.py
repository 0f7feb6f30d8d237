"""One run of a task in the real Pi, in a fresh copy of the project."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import pi_process, places
from ..edge import settings_file
from ..protocol import Json
from ..settings import SECTION
from .design import OUT_OF_TIME, SESSION_FILE, Arm, Design, ExperimentError, Outcome
from .project_copy import copy_project
from .transcript import read_transcript

# Set in a git hook or a script, these would send git from the copy back to the project.
_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Workbench:
    """Making one asks Pi about the model and the skills, and spends nothing."""

    def __init__(self, design: Design, pi: str, config_dir: str) -> None:
        self._task, self._timeout = design.task, design.timeout
        self._pi, self._config_dir = pi, config_dir
        self._options = ["-a", "--model", design.model, *design.pi_options]
        self._invocation = ""
        self.exits: list[str] = []
        with self._fresh_project() as project:
            state = pi_process.ask(pi, project, self._options)
            if not state.model:
                raise ExperimentError(state.why_no_model)
            self.model = state.model
            if design.task.skill:
                self._add_skill(design.task.skill, project, state.commands or {})

    def run(self, design: Design, arm: Arm, folder: Path) -> Outcome:
        first, *rest = [*self._task.prompts, *(q.prompt for q in self._task.questions)]
        command = [self._pi, "--mode", "json", "-e", str(places.extension()), *self._options]
        command += ["--session", str(folder / SESSION_FILE), "--"]
        # Pi takes a word that starts with @ for a file.
        command += [f" {p}" if p.startswith("@") else p for p in (self._invocation + first, *rest)]
        with self._fresh_project() as project:
            self._configure(design, project, arm)
            events, errors, started = project.parent / "events", folder / "errors.txt", time.time()
            code = self._execute(command, project, events, errors)
            seconds = time.time() - started
            answers, error = read_transcript(events)
            (folder / "answer.txt").write_text("".join(answers[-1:]), "utf-8", errors="replace")
            if code is None:
                error = OUT_OF_TIME
            elif code and not error:
                said = errors.read_text("utf-8", errors="replace").strip().rpartition("\n")[2]
                error = said or f"Pi exited with {code}"
            if error:
                wrong = [False] * len(self._task.questions)
                return Outcome(
                    arm=arm, success=False, seconds=seconds, error=error[:300], answers=wrong
                )
            marks = self._mark(answers)
            success = all(marks) and self._passes(answers, project, folder)
        return Outcome(arm=arm, success=success, seconds=seconds, answers=marks)

    def _add_skill(self, skill: Path, project: Path, commands: dict[str, str]) -> None:
        own = ["--skill", _as_seen_from_the_copy(skill, self._task.project)]
        alone = pi_process.ask(self._pi, project, [*self._options, "--no-skills", *own]).commands
        path = (project / own[1]).resolve()
        names = [name for name, found in (alone or {}).items() if Path(found).resolve() == path]
        if not names:
            raise ExperimentError(f"Pi does not load {skill}; `pi --skill` with that path says why")
        self._invocation = f"/{names[0]} "
        self._options += own
        if names[0] in commands:
            # Of two skills with one name Pi takes the installed one. So list the others by hand.
            others = [p for n, p in commands.items() if n.startswith("skill:") and n != names[0]]
            self._options.append("--no-skills")
            for other in others:
                self._options += ["--skill", _as_seen_from_the_copy(Path(other), project)]

    def _mark(self, answers: list[str]) -> list[bool]:
        questions = self._task.questions
        # The questions come last. With too few answers, the missing ones count as empty.
        padded = [""] * len(questions) + answers
        last = padded[len(padded) - len(questions) :]
        pairs = zip(questions, last, strict=True)
        return [bool(re.search(q.pattern, answer, re.IGNORECASE)) for q, answer in pairs]

    def _passes(self, answers: list[str], project: Path, folder: Path) -> bool:
        task, log = self._task, folder / "check.txt"
        matches = not task.pattern or bool(re.search(task.pattern, "".join(answers[-1:])))
        # The check runs even if the pattern has failed, so that its output is kept.
        if task.check and self._execute(task.check, project, log, log) != 0:
            return False
        return matches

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
                env={k: v for k, v in os.environ.items() if k not in _GIT_PLACES},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            ) as process,
        ):
            try:
                return process.wait(self._timeout)
            except subprocess.TimeoutExpired:
                return None
            finally:
                process.terminate()  # On this signal, Pi also ends the tools that it started.

    @contextmanager
    def _fresh_project(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(
            prefix="pi-experiment-", ignore_cleanup_errors=True
        ) as top:
            copy = Path(top, "project").resolve()
            if self._task.project:
                self.exits = copy_project(self._task.project, copy, self._config_dir)
            else:
                copy.mkdir()
            yield copy

    def _configure(self, design: Design, project: Path, arm: Arm) -> None:
        relative = Path(self._config_dir, settings_file.FILE_NAME)
        settings = settings_file.read(str((self._task.project or project) / relative))
        compaction: Json = {"enabled": arm != "baseline"}
        if arm != "baseline" and design.compact_at:
            limits = {
                "reserveTokens": self.model.window - design.compact_at,
                "keepRecentTokens": design.keep_recent,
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


def _as_seen_from_the_copy(path: Path, project: Path | None) -> str:
    """Pi tells the model where a skill is, and that must not be the real project."""
    if not project:
        return str(path)
    for known in (project, project.resolve()):
        for spelling in (path, path.resolve()):
            if spelling.is_relative_to(known) and ".." not in spelling.parts:
                return os.path.join(os.curdir, spelling.relative_to(known))
    return str(path)
