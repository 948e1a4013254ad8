from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from avatar.cli import options
from avatar.cli.output import print_csv, print_json, print_table

if TYPE_CHECKING:
    from avatar.findings.table import Row

#: Left to --csv and --json, so that the table fits a terminal.
_DETAILS = ("avatar", "steps_searched", "end_step", "end_time", "peak_time", "data", "warnings")
_KIND_DETAILS = ("kind_name", "kind_rule", "typical")


@click.command()
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option(
    "--by",
    type=click.Choice(["run", "region", "step"], case_sensitive=False),
    default="run",
    show_default=True,
    help="What a row is.",
)
@click.option(
    "--peak",
    metavar="EXPR",
    multiple=True,
    help="Add the greatest value of a field or an expression. May be repeated.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, with every column.")
@options.as_json
def command(
    folder: Path,
    by: Literal["run", "region", "step"],
    peak: tuple[str, ...],
    as_csv: bool,
    as_json: bool,
) -> None:
    """Tabulate the results in a folder, with the most severe run first."""
    if as_csv and as_json:
        raise click.UsageError("give --csv or --json, not both")
    from avatar.workflow.applying.table import table

    rows = table(folder, by, peak)
    if as_json:
        print_json(rows)
    elif as_csv:
        print_csv(rows)
    elif not rows:
        click.echo("No region was found.")
    else:
        _print_for_reading(rows)


def _print_for_reading(rows: list[Row]) -> None:
    """The main columns, and below them the kinds of event and the warnings."""
    filled = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    columns = [name for name in filled if name not in _DETAILS + _KIND_DETAILS]
    if all(row.get("time_covered") == 1 for row in rows):
        columns.remove("time_covered")
    print_table(columns, ([row[name] for name in columns] for row in rows), ".4g")
    kinds = [
        (row["kind"], row["kind_name"], row["kind_rule"], f"{row['run']}, region {row['region']}")
        for row in rows
        if row.get("typical") and row["kind_rule"]
    ]
    if kinds:
        click.echo()
        print_table(["kind", "name", "rule", "most typical"], sorted(kinds))
    for row in rows:
        if row.get("warnings"):
            click.echo(f"\n{row['run']}: {row['warnings']}")
