"""Compute an experiment's report from its folder, and from nothing else."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..audit.findings import Findings
from ..audit.replay import audit
from ..audit.session_file import BadSession
from ..core.text import counted
from . import intervals
from .design import (
    ARMS,
    DESIGN_FILE,
    OUTCOME_FILE,
    SESSION_FILE,
    Arm,
    Design,
    ExperimentError,
    Outcome,
    load,
)
from .intervals import Estimate

COMPARISONS: list[tuple[Arm, Arm]] = [
    ("compacted", "baseline"),
    ("restored", "baseline"),
    ("restored", "compacted"),
]


class Run(NamedTuple):
    outcome: Outcome
    findings: Findings

    @property
    def used_a_summary(self) -> bool:
        return any(found.used for found in self.findings.compactions)


MEASURES: dict[str, Callable[[Run], float | None]] = {
    "success": lambda run: run.outcome.success,
    "tokens": lambda run: sum(part.tokens for part in run.findings.spending.values()),
    "conversation_cost": lambda run: run.findings.conversation.amount,
    "summary_cost": lambda run: run.findings.compaction.amount,
    "seconds": lambda run: run.outcome.seconds,
}
# None stands for a measure that some run did not record.
Estimates = dict[str, Estimate | None]


class Report(NamedTuple):
    design: Design
    counts: dict[Arm, dict[str, int]]
    arms: dict[Arm, Estimates]
    differences: dict[str, Estimates]
    notes: list[str]


def build(folder: Path) -> Report:
    design = load(folder / DESIGN_FILE, Design)
    runs: dict[Arm, list[Run]] = {arm: [] for arm in ARMS}
    notes = []
    for path in sorted(folder.glob(f"*/{OUTCOME_FILE}")):
        outcome = load(path, Outcome)
        try:
            runs[outcome.arm].append(Run(outcome, audit(path.with_name(SESSION_FILE))))
        except (BadSession, OSError) as error:
            notes.append(f"{path.parent.name} is left out; its session: {error}.")
        else:
            if outcome.error:
                notes.append(f"{path.parent.name} counts as a failure: {outcome.error}")
    runs = {arm: done for arm, done in runs.items() if done}
    if not runs:
        raise ExperimentError(f"{folder} holds no finished run")
    differences = {
        f"{ours} - {base}": _estimates(runs[ours], runs[base])
        for ours, base in COMPARISONS
        if ours in runs and base in runs
    }
    return Report(
        design,
        {arm: _counts(done) for arm, done in runs.items()},
        {arm: _estimates(done) for arm, done in runs.items()},
        differences,
        notes + _caveats(runs),
    )


def _counts(runs: list[Run]) -> dict[str, int]:
    return {
        "runs": len(runs),
        "runs_using_a_summary": sum(run.used_a_summary for run in runs),
        "blind_requests": sum(run.findings.blind_requests for run in runs),
    }


def _estimates(*groups: list[Run]) -> Estimates:
    """Of one arm, or of the difference between two."""
    estimates: Estimates = {}
    for name, measure in MEASURES.items():
        samples = [[v for run in runs if (v := measure(run)) is not None] for runs in groups]
        if list(map(len, samples)) != list(map(len, groups)):
            estimates[name] = None
        elif name == "success":
            estimates[name] = (
                intervals.rate_difference(*samples) if groups[1:] else intervals.rate(*samples)
            )
        else:
            estimates[name] = (
                intervals.middle_difference(*samples) if groups[1:] else intervals.middle(*samples)
            )
    return estimates


def _caveats(runs: dict[Arm, list[Run]]) -> list[str]:
    notes = []
    for arm in ARMS[1:]:
        unused = [run for run in runs.get(arm, []) if not run.used_a_summary]
        if unused and len(unused) == len(runs[arm]):
            notes.append(
                f"No request in the {arm} arm used a summary, so forgetting was not measured. "
                "Add a prompt, or lower --compact-at and --keep-recent. Pi also discards a summary "
                "that reaches the model's maxTokens."
            )
        elif unused:
            notes.append(f"In {counted(len(unused), f'{arm} run')}, forgetting was not measured.")
    compacted = runs.get("compacted", [])
    if any(r.used_a_summary for r in compacted) and not any(
        r.findings.blind_requests for r in compacted
    ):
        notes.append("No compaction dropped the skill. Lower --keep-recent, or lengthen the task.")
    if blind := sum(run.findings.blind_requests for run in runs.get("restored", [])):
        notes.append(
            f"{counted(blind, 'request')} in the restored arm lacked the skill. "
            "See errors.txt in those runs; a higher --compact-at gives it more room."
        )
    if any(run.findings.compactions for run in runs.get("baseline", [])):
        notes.append("An extension compacted in the baseline arm. Pass --no-extensions to Pi.")
    return notes
