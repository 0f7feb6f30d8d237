"""Compute an experiment's report from its folder, and from nothing else."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from ..audit.findings import Findings
from ..audit.session_audit import audit
from ..audit.session_file import BadSession
from ..core.text import counted
from . import intervals
from .design import (
    ARMS,
    ATTEMPT_PREFIX,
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
    # With the attempts that came before this one.
    cost: float
    retried: bool

    @property
    def used_a_summary(self) -> bool:
        return any(found.used for found in self.findings.compactions)


MEDIANS: dict[str, Callable[[Run], float | None]] = {
    "tokens": lambda run: sum(part.tokens for part in run.findings.spending.values()),
    "conversation_cost": lambda run: run.findings.conversation.amount,
    "summary_cost": lambda run: run.findings.compaction.amount,
    "seconds": lambda run: run.outcome.seconds,
}
# None stands for a measure that some run did not record, or that no run is left to give.
Estimates = dict[str, Estimate | None]


class Report(NamedTuple):
    design: Design
    counts: dict[Arm, dict[str, int]]
    arms: dict[Arm, Estimates]
    differences: dict[str, Estimates]
    spent: float
    notes: list[str]


def build(folder: Path) -> Report:
    design = load(folder / DESIGN_FILE, Design)
    runs: dict[Arm, list[Run]] = {arm: [] for arm in ARMS}
    notes = []
    for path in sorted(folder.glob(f"*/{OUTCOME_FILE}")):
        outcome, name = load(path, Outcome), path.parent.name
        try:
            run = _run(outcome, path.parent)
        except (BadSession, OSError) as error:
            notes.append(f"{name} is left out; its session: {error}.")
            continue
        runs[outcome.arm].append(run)
        if outcome.is_void:
            notes.append(f"{name} is left out of the rates, and its cost counts: {outcome.error}")
        elif outcome.error:
            notes.append(f"{name} counts as a failure: {outcome.error}")
        elif run.retried:
            notes.append(
                f"{name} was retried, after a failure or a stop. Each attempt's cost counts."
            )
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
        sum(run.cost for done in runs.values() for run in done),
        notes + _caveats({arm: _valid(done) for arm, done in runs.items()}),
    )


def _run(outcome: Outcome, folder: Path) -> Run:
    session = folder / SESSION_FILE
    # Pi writes no session if it fails before the first answer.
    never_began = outcome.error and not session.exists()
    findings = Findings(str(session)) if never_began else audit(session)
    earlier = list(folder.glob(f"{ATTEMPT_PREFIX}*"))
    sessions = [attempt / SESSION_FILE for attempt in earlier]
    cost = findings.total + sum(audit(path).total for path in sessions if path.exists())
    return Run(outcome, findings, cost, retried=bool(earlier))


def _valid(runs: list[Run]) -> list[Run]:
    return [run for run in runs if not run.outcome.is_void]


def _observations(runs: list[Run]) -> list[float]:
    """Asking a question again tells little, so each counts once, by its share of right answers."""
    outcomes = [run.outcome for run in _valid(runs)]
    if any(outcome.answers for outcome in outcomes):
        return list(map(fmean, zip(*(outcome.answers for outcome in outcomes), strict=False)))
    return [outcome.success for outcome in outcomes]


def _counts(runs: list[Run]) -> dict[str, int]:
    valid = _valid(runs)
    return {
        "runs": len(valid),
        "runs_left_out": len(runs) - len(valid),
        "runs_using_a_summary": sum(run.used_a_summary for run in valid),
        "runs_with_no_room": sum(run.findings.never_had_room for run in valid),
        "observations": len(_observations(runs)),
        "blind_requests": sum(run.findings.blind_requests for run in valid),
    }


def _estimates(*groups: list[Run]) -> Estimates:
    """Of one arm, or of the difference between two."""
    rate: Callable[..., Estimate] = intervals.rate
    middle: Callable[..., Estimate] = intervals.middle
    if len(groups) == 2:
        rate, middle = intervals.rate_difference, intervals.middle_difference
    observed = list(map(_observations, groups))
    estimates: Estimates = {"success": rate(*observed) if all(observed) else None}
    for name, measure in MEDIANS.items():
        samples = [list(map(measure, _valid(runs))) for runs in groups]
        is_known = all(sample and None not in sample for sample in samples)
        estimates[name] = middle(*samples) if is_known else None
    # A mean, since a median would hide what the odd failed attempt cost.
    estimates["total_cost"] = middle(*([run.cost for run in runs] for runs in groups), centre=fmean)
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
    is_kept = not any(run.findings.blind_requests for run in compacted)
    was_kept_despite_a_summary = is_kept and any(run.used_a_summary for run in compacted)
    if "restored" in runs and was_kept_despite_a_summary:
        notes.append("No compaction dropped the skill. Lower --keep-recent, or lengthen the task.")
    if blind := sum(run.findings.blind_requests for run in runs.get("restored", [])):
        notes.append(
            f"{counted(blind, 'request')} in the restored arm lacked the skill. "
            "See errors.txt in those runs; a higher --compact-at gives it more room."
        )
    if any(run.findings.compactions for run in runs.get("baseline", [])):
        notes.append("An extension compacted in the baseline arm. Pass --no-extensions to Pi.")
    return notes
