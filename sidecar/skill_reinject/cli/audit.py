"""`pi-skill-reinject audit`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from ..audit import discover, page, wording
from ..audit.findings import Findings
from ..audit.replay import audit
from ..audit.session_file import BadSession
from .terminal import err, fail, out, say, table


def run(paths: list[Path], everywhere: bool, as_json: bool, html: Path | None) -> None:
    given = discover.expand(paths)
    recorded = discover.recorded_sessions(Path.cwd(), everywhere) if everywhere or not paths else []
    files = discover.expand(given + recorded)
    if html and html.resolve() in {file.resolve() for file in files}:
        fail(f"--html would overwrite the session {html}", 2)
    sessions, errors = [], {}
    with _progress(files) as advance:
        for file in files:
            try:
                sessions.append(audit(file, advance))
            except (BadSession, OSError) as error:
                errors[str(file)] = str(getattr(error, "strerror", None) or error)
    if as_json:
        report = {
            "sessions": [findings.as_json() for findings in sessions],
            "errors": [{"path": path, "error": why} for path, why in errors.items()],
            "notes": wording.advice(sessions),
        }
        print(json.dumps(report, indent=2))
    elif sessions:
        _print_tables(sessions)
    if not files:
        say("No sessions found. Name a session file or folder, or try --all.", console=err)
    for path, why in errors.items():
        say(f"Not read: {path}: {why}", "red", err)
    if html:
        try:
            html.write_text(page.render(sessions, errors), encoding="utf-8")
        except OSError as error:
            fail(f"cannot write {html}: {error.strerror}")
        say(f"Wrote {html}", console=err)
    raise typer.Exit(1 if errors else 0)


@contextmanager
def _progress(files: list[Path]) -> Iterator[Callable[[int], object]]:
    if not err.is_terminal:
        yield lambda _: None
        return
    from rich.progress import Progress

    with Progress(console=err, transient=True) as progress:
        total = sum(file.stat().st_size for file in files if file.is_file())
        task = progress.add_task(f"Reading {wording.counted(len(files), 'session')}", total=total)
        yield lambda size: progress.advance(task, size)


def _print_tables(sessions: list[Findings]) -> None:
    for findings in sessions:
        say(findings.path, "bold")
        say(wording.requests(findings), "red" if findings.blind_requests else "")
        for line in (wording.cost(findings), *findings.notes):
            say(line)
        if findings.compactions:
            rows = (wording.row(*numbered) for numbered in enumerate(findings.compactions, 1))
            table(wording.COLUMNS, rows)
        out.print()
    if len(sessions) > 1:
        requests = wording.counted(sum(findings.requests for findings in sessions), "request")
        total = wording.money(sum(findings.total for findings in sessions))
        say(f"In all: {len(sessions):,} sessions, {requests}, {total} recorded.", "bold")
    for line in wording.advice(sessions):
        say(line)
