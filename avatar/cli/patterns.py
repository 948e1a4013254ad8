from pathlib import Path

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
    sections = {"What comes first": found["sequences"], "What goes together": found["associations"]}
    for title, listed in sections.items():
        rows: list[tuple[object, str]] = []
        for number, pattern in enumerate(listed, 1):
            meanings = [text for name, text in pattern["meanings"].items() if text != name]
            rows.append((number, pattern["text"]))
            rows += [(None, f"({'; '.join(meanings)})")] if meanings else []
        if rows:
            print_table(["", title], rows)
            click.echo()
    if not any(sections.values()):
        click.echo("No pattern was found.")
    if page:
        click.echo(f"Wrote {page}")
