from pathlib import Path

import click

from avatar.cli import options


@click.command()
@options.several_data
@click.option(
    "--labels",
    type=options.PATH,
    multiple=True,
    help="A label file, new or not, or a CSV or mask to start from; once per DATA. "
    "By default, your own for the data.",
)
@options.classes
@click.option("--avatar", metavar="AVATAR", help="Show this avatar, not one learned from labels.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, a free one."
)
@click.option("--browser/--no-browser", default=True, help="Whether to open the browser.")
@click.option("--step", type=int, metavar="N", help="Open at this step.")
@click.option("--node", type=int, metavar="ID", help="Open at this node, pixel or voxel.")
@click.option("--user", help="Whose avatar is learned. By default, your login name.")
@click.option("--category", help="What data it is for. By default, the first file's name.")
@options.mapping
def command(
    data: tuple[Path, ...],
    labels: tuple[Path, ...],
    classes: list[str],
    avatar: str | None,
    port: int,
    browser: bool,
    step: int | None,
    node: int | None,
    user: str | None,
    category: str | None,
    mapping: dict[str, str],
) -> None:
    """Browse and paint in the browser, and watch the avatar learn. Ctrl-C stops it."""
    from avatar.viewer import view

    view(
        data,
        labels,
        avatar,
        step=step,
        node=node,
        classes=classes,
        mapping=mapping,
        port=port,
        browser=browser,
        block=True,
        user=user,
        category=category,
    )
