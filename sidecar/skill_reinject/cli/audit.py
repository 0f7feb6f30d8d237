"""`pi-skill-reinject audit`."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from os.path import realpath
from pathlib import Path

import typer

from ..audit import page, plain_text, sentences
from ..audit.survey import survey
from ..core.text import counted
from ..places import Places
from ..settings import Settings
from . import discover
from .configuration import configuration_for
from .terminal import err, fail, say

HINT = "For each session and compaction, add --details, or --html FILE for a page."
SECONDS = {"h": 3_600, "d": 86_400, "w": 604_800}


def run(
    places: Places,
    paths: list[Path],
    everywhere: bool,
    since: str | None,
    details: bool,
    every_session: bool,
    as_json: bool,
    html: Path | None,
) -> None:
    start = None if since is None else _milliseconds(since)
    searches = everywhere or not paths
    recorded = discover.recorded_sessions(places, Path.cwd(), everywhere) if searches else []
    files = discover.expand(discover.expand(paths) + recorded)
    if html and realpath(html) in map(realpath, files):
        fail(f"--html would overwrite the session {html}", 2)
    resolved = set(map(realpath, paths))
    named = {file for file in files if realpath(file) in resolved}

    def settings_of(project: str) -> Settings:
        return configuration_for(Path(project), places).settings

    with _progress(files) as advance:
        result = survey(files, named, settings_of, start, advance)
    if as_json:
        print(json.dumps({**result.as_json(), "notes": sentences.notes(result)}, indent=2))
    elif result.sessions:
        shown = result.sessions if every_session else None
        if details and not every_session:
            shown = [
                s for s in result.sessions if s.had_something_to_restore or Path(s.path) in named
            ]
        print("\n".join(plain_text.render(result, shown, HINT)))
    if not result.sessions and not result.errors:
        wider = "an earlier --since" if since and files else "--all"
        say(f"No sessions found. Name a session file or folder, or try {wider}.", console=err)
    for path, why in result.errors.items():
        say(f"Not read: {path}: {why}", "red", err)
    if html:
        try:
            html.write_text(page.render(result), encoding="utf-8")
        except OSError as error:
            fail(f"cannot write {html}: {error.strerror}")
        say(f"Wrote {html}", console=err)
    raise typer.Exit(1 if result.errors else 0)


def _milliseconds(since: str) -> float:
    """A date without a zone is local time."""
    if age := re.fullmatch(r"(\d{1,6})([hdw])", since):
        return (time.time() - int(age[1]) * SECONDS[age[2]]) * 1000
    try:
        return datetime.fromisoformat(since).timestamp() * 1000
    except ValueError:
        fail(f"--since takes a date such as 2026-01-31, or an age such as 30d, not {since!r}", 2)


@contextmanager
def _progress(files: list[Path]) -> Iterator[Callable[[int], object]]:
    if not err.is_terminal:
        yield lambda _: None
        return
    from rich.progress import Progress

    with Progress(console=err, transient=True) as progress:
        total = sum(file.stat().st_size for file in files if file.is_file())
        task = progress.add_task(f"Reading {counted(len(files), 'session')}", total=total)
        yield lambda size: progress.advance(task, size)
