"""Printing. rich honours NO_COLOR and pipes; its markup is off, so users' text stays text."""

from collections.abc import Iterable, Sequence
from typing import NoReturn

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from ..core.text import printable

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(text: str, style: str = "", console: Console = out) -> None:
    console.print(printable(text), style=style, soft_wrap=True)


def fail(text: str, code: int = 1) -> NoReturn:
    say(f"Error: {text}", "red", err)
    raise typer.Exit(code)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for column in columns:
        drawn.add_column(column, overflow="fold")
    for row in rows:
        drawn.add_row(*("\n".join(map(printable, cell.split("\n"))) for cell in row))
    out.print(drawn)
