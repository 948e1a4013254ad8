from pathlib import Path
from typing import Any

import click

from avatar.cli import options
from avatar.errors import AvatarError, counted

_NAMES: dict[str, Any] = {"metavar": "NAMES", "multiple": True, "callback": options.names}


@click.command()
@options.several_data
@options.several_labels
@options.steps
@click.option(
    "-o", "--output", type=options.PATH, metavar="AVATAR", help="By default, your library."
)
@click.option("--user", help="Whose avatar it is. By default, your login name.")
@click.option("--category", help="What data it is for. By default, the first file's name.")
@click.option(
    "--derived/--no-derived", default=True, help="Whether to derive features from the fields."
)
@click.option("--include", help="Fields or feature families to add; wildcards work.", **_NAMES)
@click.option(
    "--exclude", help="Fields, families, functions or single features to leave out.", **_NAMES
)
@click.option(
    "--feature", "expressions", metavar="EXPR", multiple=True, help="A feature of your own."
)
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    callback=options.pairs,
    help="A setting for a feature family, such as reference=empty.png.",
)
@click.option("--levels", help="The names of imported levels, from low up.", **_NAMES)
@options.classes
@options.mapping
@options.class_field
@click.option(
    "--partitions", default=8, show_default=True, help="How many trees grow side by side."
)
@click.option("--partition-by", type=click.Choice(["random", "step", "spatial"]), default="random")
@click.option("--max-rules", default=40, show_default=True)
@options.workers
@options.scheduler
def command(
    data: tuple[Path, ...],
    labels: tuple[Path, ...],
    output: Path | None,
    scheduler: str | None,
    **choices: Any,
) -> None:
    """Learn an avatar from labelled data."""
    import logging
    import shlex

    from avatar.rules.provenance import trust_text
    from avatar.workflow.train import train

    if output and output.resolve() in {path.resolve() for path in (*data, *labels)}:
        raise AvatarError(f"{output} is an input and would be overwritten; write elsewhere")
    logging.getLogger("avatar.choices").setLevel(logging.INFO)  # even with no terminal
    avatar = train(data, labels or None, client=scheduler, **choices)
    path = avatar.save(output)
    name = shlex.quote(str(path) if output else avatar.read(path).category)
    rows = sum(source.rows for source in avatar.trained_on)
    click.echo(
        f"Learned {counted(len(avatar.rules), 'rule')} "
        f"on {counted(len(avatar.recipe.terms), 'feature')} from {rows:,} rows."
    )
    click.echo(trust_text(avatar))
    click.echo(f"Saved {path}. Read it with: avatar rules {name}")
