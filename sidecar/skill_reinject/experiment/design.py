"""What an experiment is, and the folder in which it is kept."""

import re
from pathlib import Path
from typing import Literal, TypeVar, get_args

from pydantic import ValidationError

from ..model import Model

Arm = Literal["baseline", "compacted", "restored"]
ARMS: tuple[Arm, ...] = get_args(Arm)
DESIGN_FILE, OUTCOME_FILE, SESSION_FILE = "experiment.json", "outcome.json", "session.jsonl"

M = TypeVar("M", bound=Model)


class ExperimentError(Exception):
    pass


class Task(Model):
    skill: Path
    prompts: list[str]
    # A second prompt, for large models. Their long summaries would leave no room to restore in
    # a short conversation, while a small model cannot summarise a longer one.
    padding: str | None = None
    project: Path | None = None
    check: str | None = None
    pattern: str | None = None


class Design(Model):
    v: Literal[1] = 1
    model: str
    task: Task
    runs: int
    compact_at: int | None
    keep_recent: int | None
    timeout: int
    pi_options: list[str]


class Outcome(Model):
    """What a run's session file cannot tell."""

    arm: Arm
    success: bool
    seconds: float
    error: str | None = None


def save(path: Path, content: Model) -> None:
    path.write_text(content.model_dump_json(indent=2) + "\n", encoding="utf-8")


def load(path: Path, kind: type[M]) -> M:
    try:
        return kind.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ExperimentError(f"cannot read {path}: {error.strerror}") from error
    except (ValidationError, UnicodeError) as error:
        raise ExperimentError(f"{path} is damaged, or from a newer version") from error


def built_in_task() -> Task:
    """Recall of one fact from a skill, after meeting notes have pushed it out of the context."""
    sample = Path(__file__).parent / "sample"
    unwrapped = re.sub(r"(?<=.)\n(?=.)", " ", (sample / "prompts.md").read_text(encoding="utf-8"))
    first, padding, *rest = (section.strip() for section in unwrapped.split("\n---\n"))
    return Task(
        skill=sample / "release-tags" / "SKILL.md",
        prompts=[first, *rest],
        padding=padding,
        pattern=r"(?i)pelican.?42",
    )
