"""Printing tables, JSON and progress."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click


def print_json(answer: Any) -> None:
    click.echo(json.dumps(answer, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers align right and text left. Control characters from files never reach the terminal."""
    rows = list(rows)
    numeric = [any(isinstance(row[i], int | float) for row in rows) for i in range(len(headers))]
    lines = [list(map(_cell, row)) for row in (headers, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        click.echo("  ".join(c.rjust(w) if right else c.ljust(w) for c, w, right in cells).rstrip())


def _cell(value: object) -> str:
    text = f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


@contextmanager
def progress_bars() -> Iterator[Callable[[str], Callable[[float, float], None]]]:
    """Gives a function that starts a named bar. A log gets a line per quarter instead."""
    if not sys.stderr.isatty():
        yield _progress_lines
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bars:

        def start(name: str) -> Callable[[float, float], None]:
            for task in bars.tasks:
                if task.finished:
                    bars.remove_task(task.id)
            bar = bars.add_task(escape(name), total=None)
            return lambda done, total: bars.update(
                bar,
                completed=done,
                total=total,
                description=escape(name) + ", writing" * (done >= total),
            )

        yield start


def _progress_lines(name: str) -> Callable[[float, float], None]:
    quarters = 0

    def report(done: float, total: float) -> None:
        nonlocal quarters
        if total >= 8 and int(4 * done / total) > quarters:
            quarters = int(4 * done / total)
            click.echo(f"{name}: searched {done:.0f} of {total:.0f} steps", err=True)

    return report
