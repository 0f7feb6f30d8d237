"""What an experiment is, and the folder in which it is kept."""

import re
import tomllib
from pathlib import Path
from typing import Literal, TypeVar, get_args

from pydantic import ValidationError

from ..record import Record

Arm = Literal["baseline", "compacted", "restored"]
ARMS: tuple[Arm, ...] = get_args(Arm)
DESIGN_FILE, OUTCOME_FILE, SESSION_FILE = "experiment.json", "outcome.json", "session.jsonl"
# In a run's folder: each earlier attempt, which the provider failed or the user stopped.
ATTEMPT_PREFIX = "attempt-"
MORE_ROOM = (
    "A restore takes at most half of the room under the threshold, so give a longer task, with "
    "more or larger prompts, and a --compact-at that leaves twice the skill's size."
)
OUT_OF_TIME = "it ran out of time"


M = TypeVar("M", bound=Record)


class ExperimentError(Exception):
    pass


class Question(Record):
    prompt: str
    pattern: str


class Task(Record):
    skill: Path | None
    # So that a run is not continued with a skill that has been edited since.
    skill_digest: str | None = None
    prompts: list[str]
    # Version 1 only: a further prompt, for large models.
    padding: str | None = None
    # Asked after the prompts. Each is an observation of its own.
    questions: list[Question] = []
    project: Path | None = None
    check: str | None = None
    pattern: str | None = None


class Design(Record):
    v: Literal[1, 2] = 2
    model: str
    task: Task
    runs: int
    compact_at: int | None
    keep_recent: int | None
    # Which of those two were chosen from the first run. Version 1 does not say.
    settled: list[str] = ["compact_at", "keep_recent"]
    timeout: int
    pi_options: list[str]

    @property
    def arms(self) -> tuple[Arm, ...]:
        return ARMS if self.task.skill else ARMS[:2]

    def differences_from(self, earlier: "Design") -> list[str]:
        """The names of what was asked for differently."""
        ignored = {"v", "settled", "task"}
        # What the first run settled differs only if another value is asked for now.
        ignored.update(name for name in earlier.settled if getattr(self, name) is None)
        if not earlier.task.skill_digest:
            ignored.add("skill_digest")  # Version 1 did not store it.
        names = []
        for ours, theirs in [(self, earlier), (self.task, earlier.task)]:
            for name in type(ours).model_fields:
                if name not in ignored and getattr(ours, name) != getattr(theirs, name):
                    names.append(name.removesuffix("_digest").replace("_", "-"))
        return names


class Outcome(Record):
    """What a run's session file cannot tell."""

    arm: Arm
    success: bool
    seconds: float
    error: str | None = None
    # One for each of the task's questions.
    answers: list[bool] = []

    @property
    def is_void(self) -> bool:
        """A failure of the provider's or of Pi's says nothing about the model's memory."""
        return self.error not in (None, OUT_OF_TIME)


def save(path: Path, content: Record) -> None:
    """An interruption must not leave half a file, which would block the run's continuation."""
    draft = path.with_suffix(".draft")
    draft.write_text(content.model_dump_json(indent=2) + "\n", encoding="utf-8")
    draft.replace(path)


def load(path: Path, kind: type[M]) -> M:
    try:
        return kind.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ExperimentError(f"cannot read {path}: {error.strerror}") from error
    except (ValidationError, UnicodeError) as error:
        raise ExperimentError(f"{path} is damaged, or from a newer version") from error


def built_in_task() -> Task:
    """Recall of a skill's conventions, after meeting notes have pushed it out of the context."""
    sample = Path(__file__).parent / "sample"
    unwrapped = re.sub(r"(?<=.)\n(?=.)", " ", (sample / "prompts.md").read_text(encoding="utf-8"))
    questions = tomllib.loads((sample / "questions.toml").read_text(encoding="utf-8"))
    return Task(
        skill=sample / "team-conventions" / "SKILL.md",
        prompts=[section.strip() for section in unwrapped.split("\n---\n")],
        questions=questions["questions"],
    )
