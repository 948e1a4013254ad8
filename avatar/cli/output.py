"""Printing tables, CSV, JSON and progress."""

import csv
import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

#: Hears how many steps are done, and of how many.
Bar = Callable[[float, float], None]
#: A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
#: A log gets a line for each quarter of a job with at least this many steps.
_LOGGED_FROM = 8


def print_json(answer: Any) -> None:
    click.echo(json.dumps(answer, indent=2))


def print_csv(rows: Sequence[Mapping[str, object]]) -> None:
    """Rows that all have the same keys. Text stays text in a spreadsheet."""
    text = io.StringIO()
    lines = [list(rows[0]), *(row.values() for row in rows)] if rows else []
    csv.writer(text, lineterminator="\n").writerows(map(_csv_cell, line) for line in lines)
    click.echo(text.getvalue(), nl=False)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], float_format: str = ".3f"
) -> None:
    """Numbers align right and text left. Control characters from files never reach the terminal."""
    rows = list(rows)
    is_numeric = [any(_is_number(row[column]) for row in rows) for column in range(len(headers))]
    lines = [[_table_cell(value, float_format) for value in row] for row in (headers, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = [
            cell.rjust(width) if numeric else cell.ljust(width)
            for cell, width, numeric in zip(line, widths, is_numeric, strict=True)
        ]
        click.echo("  ".join(cells).rstrip())


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _csv_cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _table_cell(value: object, float_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float() if float_format.endswith("g"):  # 30400, and not 3.04e+04
            return f"{float(format(value, float_format)):g}"
        case float():
            return format(value, float_format)
    return "".join(letter if letter.isprintable() else "?" for letter in str(value))


@contextmanager
def progress_bars() -> Iterator[Callable[[str], Bar]]:
    """Gives a function that starts a named bar. A log gets a line per quarter instead."""
    if not sys.stderr.isatty():
        yield _progress_lines
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bars:

        def start(name: str) -> Bar:
            for task in bars.tasks:
                if task.finished:
                    bars.remove_task(task.id)
            bar = bars.add_task(escape(name), total=None)

            def advance(done: float, total: float) -> None:
                description = escape(f"{name}, writing" if done >= total else name)
                bars.update(bar, completed=done, total=total, description=description)

            return advance

        yield start


def _progress_lines(name: str) -> Bar:
    quarters = 0

    def report(done: float, total: float) -> None:
        nonlocal quarters
        if total >= _LOGGED_FROM and int(4 * done / total) > quarters:
            quarters = int(4 * done / total)
            click.echo(f"{name}: searched {done:.0f} of {total:.0f} steps", err=True)

    return report
