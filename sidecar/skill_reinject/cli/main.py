"""The command's options. Each subcommand imports its work when it runs, to start quickly."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from .. import __version__, places

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
PiCommand = Annotated[str, typer.Option("--pi", help="The Pi executable, or a fork's.")]
ConfigDir = Annotated[
    str | None, typer.Option(help="The name of a fork's config folder. Default: as --pi has it.")
]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pi-skill-reinject {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Put skills back after Pi compacts its context, and see what compaction loses and costs."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")


@app.command()
def path() -> None:
    """Print the extension's path, for: pi install "$(pi-skill-reinject path)"."""
    print(places.extension())


@app.command()
def doctor(pi: PiCommand = "pi", config_dir: ConfigDir = None, as_json: AsJson = False) -> None:
    """Check the installation and the settings, and name the remedy for each fault."""
    from .doctor import run

    run(places.Places.of(pi, config_dir), pi, as_json)


@app.command()
def audit(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Session files or folders. Default: this project's.", readable=False),
    ] = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Audit every project.")] = False,
    since: Annotated[
        str | None, typer.Option(help="Count from a date, or from an age such as 12h, 30d or 4w.")
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="List each session in which a skill was removed.")
    ] = False,
    every_session: Annotated[
        bool, typer.Option("--every-session", help="List every session.")
    ] = False,
    as_json: AsJson = False,
    html: Annotated[Path | None, typer.Option(help="Also write a page with charts.")] = None,
    pi: PiCommand = "pi",
    config_dir: ConfigDir = None,
) -> None:
    """Show what compaction lost and cost in recorded sessions. It needs no model."""
    from .audit import run

    run(
        places.Places.of(pi, config_dir),
        paths or [],
        everywhere,
        since,
        details,
        every_session,
        as_json,
        html,
    )


@app.command()
def experiment(
    pi_options: Annotated[
        list[str] | None, typer.Argument(help="After --: options to pass to Pi.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Pi's model, as provider/id.")] = None,
    skill: Annotated[
        Path | None, typer.Option(exists=True, help="A SKILL.md or its folder.")
    ] = None,
    prompt: Annotated[
        list[str] | None, typer.Option(help="Repeat for several. The first loads the skill.")
    ] = None,
    project: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="Copied for each run.")
    ] = None,
    check: Annotated[
        str | None, typer.Option(help="A shell command, run in the copy; 0 is success.")
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(help="A regular expression that the last answer must match.")
    ] = None,
    runs: Annotated[int, typer.Option(min=1, help="Runs in each arm.")] = 5,
    compact_at: Annotated[
        int | None, typer.Option(min=1, help="Threshold in tokens. Default: from the first run.")
    ] = None,
    keep_recent: Annotated[
        int | None, typer.Option(min=1, help="Tokens to keep. Default: from the first run.")
    ] = None,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds allowed for one run.")] = 1800,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the results: new, or to be continued.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before spending.")] = False,
    report: Annotated[
        Path | None, typer.Option(help="Run nothing: report on this folder of results.")
    ] = None,
    as_json: AsJson = False,
    pi: PiCommand = "pi",
    config_dir: ConfigDir = None,
) -> None:
    """Run a task on your model without compaction, with it, and with it and restoration."""
    from ..experiment.design import Design
    from . import experiment as command

    with command.errors_reported():
        if report is None:
            if model is None:
                raise typer.BadParameter("give --model, or --report to read earlier results")
            design = Design(
                model=model,
                task=command.choose_task(skill, prompt or [], project, check, pattern),
                runs=runs,
                compact_at=compact_at,
                keep_recent=keep_recent,
                timeout=timeout,
                pi_options=pi_options or [],
            )
            report = command.run(design, places.Places.of(pi, config_dir), pi, out, yes)
        command.show(report, as_json)
