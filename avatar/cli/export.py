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
def command(
    data: Path, labels: Path | None, folder: Path, write: str | None, mapping: dict[str, str]
) -> None:
    """Write the data with its painted levels, for other tools."""
    from avatar.workflow.export import export

    for path in export(data, folder, labels, write, mapping):
        click.echo(f"Wrote {path}")
