"""`avatar label`"""

from pathlib import Path

import click

from avatar.cli import options


@click.command("label")
@options.data
@click.option(
    "--from",
    "sources",
    type=options.PATH,
    multiple=True,
    help="A CSV with step,node,saliency, a selection saved from ParaView, a label file or a mask. "
    "Repeat it to merge masks.",
)
@click.option("--variable", metavar="NAME", help="A variable of the data that holds levels.")
@click.option("--where", metavar="EXPR", help="A condition, such as 'EQPS > 0.3 and z < 10'.")
@click.option(
    "--carry-over",
    type=options.PATH,
    help="Paint again, by id, the labels that DATA had before it was re-saved or converted. "
    "Name their file, or the earlier data.",
)
@click.option(
    "--level", metavar="LEVEL", help="By name or number, for --where or for all rows of a CSV."
)
@options.steps
@click.option(
    "--complete",
    is_flag=True,
    help="The file lists all that is salient on its steps: the rest is low.",
)
@click.option("--labels", type=options.PATH, help="The label file to add to. [default: your own]")
@click.option("--levels", metavar="A,B,C", help="Rename the levels, lowest first, or add some.")
@options.classes
@options.mapping
@click.option("--undo", is_flag=True, help="Take back the last stroke, import or review mark.")
@options.as_json
def command(
    data: Path,
    sources: tuple[Path, ...],
    variable: str | None,
    where: str | None,
    carry_over: Path | None,
    level: str | None,
    steps: str | None,
    complete: bool,
    labels: Path | None,
    levels: str | None,
    classes: list[str],
    mapping: dict[str, str],
    undo: bool,
    as_json: bool,
) -> None:
    """Import labels, or show those that DATA has."""
    from avatar.cli.output import print_json, print_table
    from avatar.workflow.labelling import label, summarise

    additions = (sources, variable, where, carry_over, level, steps, complete, levels, classes)
    if undo and (any(additions) or mapping):
        raise click.UsageError("--undo takes no other option than --labels")
    painted = label(
        data,
        source=sources or None,
        variable=variable,
        where=where,
        carry_over=carry_over,
        level=level,
        steps=steps,
        complete=complete,
        labels=labels,
        levels=levels,
        classes=classes,
        mapping=mapping,
    )
    if undo:
        if not (painted.can_undo and (stroke := painted.undo())):
            raise click.ClickException(f"{data} has no labels to undo")
        if not as_json:
            click.echo(f"Took back {painted.describe(stroke)}")
    summary = summarise(painted)
    if as_json:
        print_json(summary)
    elif painted.steps:
        click.echo(f"Labels on steps {summary['steps']} of {data}, in {summary['file']}")
        kind = "level" if painted.levels.ordered else "class"
        sites = f"{painted.dataset.geometry().site_name}s painted"
        print_table([kind, sites], summary["counts"].items())
        if summary["reviewed"]:
            click.echo(f"On steps {summary['reviewed']}, all the rest is {painted.levels[0]}.")
    else:
        click.echo(f"{data} has no labels yet. They will be kept in {summary['file']}")
        if not painted.levels.ordered:
            click.echo(f"Its classes are {', '.join(painted.levels.names)}")
        elif not summary["warnings"] and not undo:
            click.echo("If it was converted from labelled data, add: --carry-over THAT_DATA")
