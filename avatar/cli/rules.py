from pathlib import Path

import click

from avatar.cli import options
from avatar.cli.output import print_json


@click.command()
@click.argument("avatar")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="FILE",
    help="Write them as text that you can edit, and give wherever an avatar is asked for.",
)
@click.option("--force", is_flag=True, help="Replace FILE even if it holds something else.")
@options.as_json
def command(avatar: str, output: Path | None, force: bool, as_json: bool) -> None:
    """Print an avatar's rules. AVATAR is its file, a file of rules, or a name in your library."""
    from avatar.workflow.library import load, save_rules

    model = load(avatar)
    if output:
        is_avatar_file = output.suffix.lower() == ".json"
        written = model.save(output) if is_avatar_file else save_rules(model, output, force)
        click.echo(f"Wrote {written}", err=as_json)
    if as_json:
        print_json(model.to_json())
    elif not output:
        click.echo(model)
