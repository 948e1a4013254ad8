import click

from avatar.cli import options
from avatar.cli.output import print_json


@click.command()
@click.argument("avatar")
@options.as_json
def command(avatar: str, as_json: bool) -> None:
    """Print an avatar's rules. AVATAR is a path, or a category in your library."""
    from avatar.workflow.library import load

    if as_json:
        print_json(load(avatar).to_json())
    else:
        click.echo(load(avatar))
