from typing import TYPE_CHECKING

import click

from avatar.cli import options
from avatar.cli.output import print_json, print_table

if TYPE_CHECKING:
    from avatar.rules.provenance import HeldOut


@click.command()
@options.as_json
def command(as_json: bool) -> None:
    """List the avatars in your library."""
    from avatar.workflow.library import library

    entries = [
        {
            "category": avatar.category,
            "user": avatar.user,
            "rules": len(avatar.rules),
            "held-out F1": _f1(avatar.held_out),
            "trained on": ", ".join(source.name for source in avatar.trained_on[:3]),
            "path": str(path),
        }
        for path, avatar in library()
    ]
    if as_json:
        print_json(entries)
    elif entries:
        print_table([*entries[0]], ([*entry.values()] for entry in entries))
    else:
        click.echo("Your library is empty. Add to it with: avatar train DATA --category NAME")


def _f1(held_out: HeldOut | None) -> float | None:
    return held_out.f1 if held_out and not held_out.too_early else None
