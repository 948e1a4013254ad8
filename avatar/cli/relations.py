from pathlib import Path

import click

from avatar.cli import options
from avatar.cli.mining_options import mining_options
from avatar.cli.output import print_json, print_table
from avatar.errors import listing


@click.command()
@options.several_data
@mining_options
def command(
    data: tuple[Path, ...],
    steps: str | None,
    expressions: tuple[str, ...],
    include: list[str],
    exclude: list[str],
    derived: bool,
    page: Path | None,
    as_json: bool,
) -> None:
    """Find linear relations and power laws that hold in some of the sites."""
    from avatar.findings.overview import percent
    from avatar.workflow.explaining import relations

    found = relations(
        data,
        steps=steps,
        expressions=expressions,
        include=include,
        exclude=exclude,
        derived=derived,
        page=page,
    )
    if as_json:
        print_json(found)
        return
    for number, relation in enumerate(found["relations"], 1):
        facts = {
            "holds": f"in {percent(relation['support'])}, within {relation['tolerance']:.2g}",
            "steps": relation["steps"],
            "blocks": ", ".join(relation["blocks"]),
            "where": relation["rule"],
            "residual": relation["residual"],
        }
        print_table([f"{number}.", relation["equation"]], [f for f in facts.items() if f[1]])
        click.echo()
    if not found["relations"]:
        click.echo(f"No relation was found among {listing(found['variables'])}.")
    if page:
        click.echo(f"Wrote {page}")
