import logging

import click

from avatar.cli import options
from avatar.cli.output import print_json, print_table


@click.command()
@options.as_json
def command(as_json: bool) -> None:
    """List the readers, feature families, writers and selection tools."""
    from avatar.registry import KINDS, discover

    logging.getLogger("avatar").handlers = [logging.NullHandler()]  # the table says what is broken
    entries = [
        {
            "kind": kind,
            "name": entry.name,
            "package": entry.package,
            "about": entry.about,
        }
        for kind in KINDS
        for entry in discover(kind)
    ]
    if as_json:
        print_json(entries)
    else:
        print_table(["kind", "name", "package", "about"], ([*entry.values()] for entry in entries))
