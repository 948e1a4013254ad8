from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from avatar.cli import options
from avatar.cli.mining_options import mining_options
from avatar.cli.output import print_json, print_table


@click.command()
@options.several_data
@click.option(
    "--avatar",
    "avatars",
    metavar="AVATAR",
    multiple=True,
    help="Look for what goes with, and comes before, what it finds. May be repeated.",
)
@options.mapping
@mining_options
def command(
    data: tuple[Path, ...],
    avatars: tuple[str, ...],
    mapping: dict[str, str],
    steps: str | None,
    expressions: tuple[str, ...],
    include: list[str],
    exclude: list[str],
    derived: bool,
    page: Path | None,
    as_json: bool,
) -> None:
    """Find what occurs together, and what comes before an event."""
    from avatar.workflow.explaining import patterns

    found = patterns(
        data,
        avatars,
        steps=steps,
        expressions=expressions,
        include=include,
        exclude=exclude,
        derived=derived,
        rename=mapping,
        page=page,
    )
    if as_json:
        print_json(found)
        return
    _print_section("What comes first", found["sequences"])
    _print_section("What goes together", found["associations"])
    if not found["sequences"] and not found["associations"]:
        click.echo("No pattern was found.")
    if page:
        click.echo(f"Wrote {page}")


def _print_section(title: str, patterns: Sequence[Mapping[str, Any]]) -> None:
    rows: list[tuple[int | None, str]] = []
    for number, pattern in enumerate(patterns, 1):
        rows.append((number, pattern["text"]))
        if meanings := [text for name, text in pattern["meanings"].items() if text != name]:
            rows.append((None, f"({'; '.join(meanings)})"))
    if rows:
        print_table(["", title], rows)
        click.echo()
