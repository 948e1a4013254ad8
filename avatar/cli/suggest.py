from pathlib import Path

import click

from avatar.cli import options
from avatar.cli.output import print_json, print_table


@click.command()
@options.data
@click.option(
    "--avatar", help="Look where this avatar is in doubt. Without one: outliers and clusters."
)
@options.labels
@options.steps
@options.mapping
@click.option("--top", type=click.IntRange(1, 1000), default=10, show_default=True)
@options.as_json
def command(
    data: Path,
    avatar: str | None,
    labels: Path | None,
    steps: str | None,
    mapping: dict[str, str],
    top: int,
    as_json: bool,
) -> None:
    """Name the steps and regions most worth labelling next."""
    import shlex

    from avatar.workflow import inputs
    from avatar.workflow.suggest import suggest

    dataset = inputs.open(data)
    found = suggest(dataset, avatar, steps, top, labels, mapping)
    if as_json:
        print_json({"suggestions": found})
    elif not found:
        click.echo("Nothing stands out among the unpainted sites.")
    else:
        rows = [
            [entry["rank"], entry["step"], entry["node"], entry["size"], entry["reason"]]
            for entry in found
        ]
        print_table(["rank", "step", "node", "size", "reason"], rows)
        if dataset.geometry().kind == "table":
            return
        place = f"--step {found[0]['step']} --node {found[0]['node']}"
        click.echo(f"\nGo to the first with: avatar view {shlex.quote(str(data))} {place}")
