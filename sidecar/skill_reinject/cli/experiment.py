"""`pi-skill-reinject experiment`."""

import json
import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from .. import pi_process
from ..audit.session_file import BadSession
from ..core.paths import SKILL_FILE
from ..core.services import Unreadable
from ..core.text import counted
from ..edge.disk import Disk
from ..experiment import report as reports
from ..experiment.design import Design, ExperimentError, Task, built_in_task
from ..experiment.estimate import estimate
from ..experiment.intervals import Estimate
from ..experiment.runner import Runner
from ..experiment.verdict import verdict
from ..places import Places
from ..protocol import Json
from ..settings import SettingsError
from .terminal import err, fail, out, say, table

FORMATS = {
    "success": ".0%",
    "tokens": ",.0f",
    "conversation_cost": ".4f",
    "summary_cost": ".4f",
    "total_cost": ".4f",
    "seconds": ".1f",
}


@contextmanager
def errors_reported() -> Iterator[None]:
    try:
        yield
    except (BadSession, ExperimentError, OSError, SettingsError, pi_process.PiError) as error:
        fail(str(error))


def choose_task(
    skill: Path | None,
    prompts: list[str],
    project: Path | None,
    check: str | None,
    pattern: str | None,
) -> Task:
    if not any([skill, prompts, project, check, pattern]):
        return built_in_task()
    has_a_test_of_success = bool(check or pattern)
    if not prompts or not has_a_test_of_success:
        fail("a task of your own needs --prompt, and --check or --pattern", 2)
    try:
        re.compile(pattern or "")
    except re.error as error:
        fail(f"--pattern is no regular expression: {error}", 2)
    project = project.absolute() if project else None
    task = Task(skill=None, prompts=prompts, project=project, check=check, pattern=pattern)
    if not skill:
        return task
    path = (skill / SKILL_FILE if skill.is_dir() else skill).absolute()
    file = Disk().read(str(path), "skill")
    if isinstance(file, Unreadable):
        fail(f"{path} {file.cause}", 2)
    if not file.is_skill:
        fail(f"{path} is no skill: it needs frontmatter with a description, in UTF-8", 2)
    return task.model_copy(update={"skill": path, "skill_digest": file.digest})


def run(design: Design, places: Places, pi: str, folder: Path | None, confirmed: bool) -> Path:
    _end_as_on_ctrl_c()
    folder = folder or Path(time.strftime("experiment-%Y%m%d-%H%M%S"))
    try:
        runner = Runner(design, pi_process.find(pi), places.config_dir, folder)
    except ExperimentError as error:
        fail(str(error), 2)
    total, made = len(runner.all), len(runner.all) - len(runner.left)
    if not runner.left:
        return folder
    earlier = f"; {made} made already" if made else ""
    say(
        f"This makes {counted(len(runner.left), 'run')} of Pi on {runner.bench.model.key} "
        f"({design.runs} in each of {len(design.arms)} arms{earlier}), at your provider's prices. "
        f"The sessions are kept in {folder}; give that as --out to go on after a stop.",
        console=err,
    )
    if cost := estimate(design, runner.bench.model, len(runner.left)):
        say(cost, console=err)
    for warning in runner.bench.exits:
        say(warning, "yellow", err)
    if not confirmed:
        if not sys.stdin.isatty():
            fail("nothing was run. Add --yes to go ahead without a terminal", 2)
        typer.confirm("Go ahead?", abort=True, err=True)
    for done, (number, outcome) in enumerate(runner.run(), made + 1):
        result = "passed" if outcome.success else "failed"
        if outcome.answers:
            result = f"{sum(outcome.answers)} of {len(outcome.answers)} right"
        result = outcome.error or result
        say(
            f"{done}/{total} {outcome.arm} {number}: {result}, {outcome.seconds:.0f} s",
            console=err,
        )
    return folder


def _end_as_on_ctrl_c() -> None:
    """By default these signals would end only us, and Pi would go on making paid requests."""
    for number in signal.valid_signals() & {signal.SIGTERM, getattr(signal, "SIGHUP", None)}:
        # nohup has asked for SIGHUP to be ignored.
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def show(folder: Path, as_json: bool) -> None:
    report = reports.build(folder)
    if as_json:
        print(json.dumps(_as_json(report), indent=2))
        return
    for sentence in verdict(report):
        out.print(sentence, style="bold")
    out.print()
    design = report.design
    heading = design.model
    if design.compact_at and design.keep_recent:
        heading += f"; compaction at {design.compact_at:,} tokens, keeping {design.keep_recent:,}"
    say(heading, "bold")
    counts = list(report.counts.values())
    rows = [[_title(name), *(str(count[name]) for count in counts)] for name in counts[0]]
    table(["", *report.arms], rows + _rows(list(report.arms.values()), signed=False))
    if report.differences:
        out.print()
        table(["", *report.differences], _rows(list(report.differences.values()), signed=True))
    out.print()
    out.print(
        "Success is a rate, and total cost a mean for one run; the rest are medians. Brackets hold "
        "95% intervals. ~ marks a difference whose interval holds zero, or that has too few runs "
        f"for one. Costs are in USD, and came to ${report.spent:,.4f} in all."
    )
    for note in report.notes:
        say(note, "yellow")


def _title(name: str) -> str:
    return name.replace("_", " ")


def _rows(columns: list[reports.Estimates], signed: bool) -> list[list[str]]:
    return [
        [_title(name), *(_cell(column[name], spec, signed) for column in columns)]
        for name, spec in FORMATS.items()
    ]


def _cell(figure: Estimate | None, spec: str, signed: bool) -> str:
    if figure is None:
        return "unknown"
    text = format(figure.value, f"+{spec}" if signed else spec)
    if signed and figure.holds_zero:
        text = f"~{text}"
    if figure.low is not None:
        text += f"\n[{figure.low:{spec}}, {figure.high:{spec}}]"
    return text


def _as_json(report: reports.Report) -> Json:
    def plain(estimates: reports.Estimates, is_a_difference: bool) -> Json:
        return {name: _figure_as_json(each, is_a_difference) for name, each in estimates.items()}

    return {
        "verdict": verdict(report),
        "spent": report.spent,
        "model": report.design.model,
        "compact_at": report.design.compact_at,
        "keep_recent": report.design.keep_recent,
        "arms": {arm: report.counts[arm] | plain(e, False) for arm, e in report.arms.items()},
        "differences": {name: plain(e, True) for name, e in report.differences.items()},
        "notes": report.notes,
    }


def _figure_as_json(figure: Estimate | None, is_a_difference: bool) -> Json | None:
    if figure is None:
        return None
    if is_a_difference:
        return figure._asdict() | {"holds_zero": figure.holds_zero}
    return figure._asdict()
