"""`avatar label`"""

from pathlib import Path
from typing import Any

import click

from avatar.cli import options


@click.command("label")
@options.data
@click.option(
    "--from",
    "sources",
    type=options.PATH,
    multiple=True,
    help="A CSV with step,node,saliency, a label file or a mask. Repeat it to merge masks.",
)
@click.option("--variable", metavar="NAME", help="A variable of the data that holds levels.")
@click.option("--where", metavar="EXPR", help="A condition, such as 'EQPS > 0.3 and VELZ < 0'.")
@click.option("--level", metavar="LEVEL", help="The level for --where, by name or number.")
@options.steps
@click.option("--labels", type=options.PATH, help="The label file to add to. [default: your own]")
@click.option("--levels", metavar="A,B,C", help="Rename the levels, lowest first, or add some.")
@options.classes
@options.mapping
@click.option("--undo", is_flag=True, help="Take back the last stroke or import.")
@options.as_json
def command(data: Path, sources: tuple[Path, ...], undo: bool, as_json: bool, **given: Any) -> None:
    """Import labels, or show those that DATA has."""
    from avatar.cli.output import print_json, print_table
    from avatar.workflow.labelling import label, summarise

    if undo and (sources or any(value for name, value in given.items() if name != "labels")):
        raise click.UsageError("--undo takes no other option than --labels")
    labels = label(data, source=sources or None, **given)
    if undo and not labels.undo():
        raise click.ClickException(f"{labels.path} has nothing to undo")
    summary = summarise(labels)
    if as_json:
        print_json(summary)
    elif labels.steps:
        click.echo(f"Labels on steps {summary['steps']} of {data}, in {summary['file']}")
        sites = f"{labels.dataset.geometry().site_name}s painted"
        print_table(["level", sites], summary["counts"].items())
    else:
        click.echo(f"{data} has no labels yet. They will be kept in {summary['file']}")
    if given["where"] and not labels.strokes[-1].marks:
        click.echo(f"warning: {given['where']} holds nowhere on those steps", err=True)
