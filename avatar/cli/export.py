"""`avatar export`"""

from pathlib import Path

import click

from avatar.cli import options


@click.command()
@options.data
@options.labels
@options.output_folder
@options.write
@options.mapping
@click.option(
    "--complete",
    is_flag=True,
    help="All that is salient is painted: write the rest of each painted step as low.",
)
def command(
    data: Path,
    labels: Path | None,
    folder: Path,
    write: str | None,
    mapping: dict[str, str],
    complete: bool,
) -> None:
    """Write the data with its painted levels, for other tools."""
    from avatar.workflow.export import export

    for path in export(data, folder, labels, write, mapping, complete):
        click.echo(f"Wrote {path}")
