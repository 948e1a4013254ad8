"""Arguments and options that several commands share."""

from pathlib import Path

import click

from avatar.names import name_list

PATH = click.Path(path_type=Path)


def pairs(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    """Repeated `A=B`, or several in one as `A=B,C=D`."""
    found = {}
    for text in given:
        parts = name_list(text)
        for part in parts if parts and all("=" in part for part in parts) else [text]:
            name, _, value = map(str.strip, part.partition("="))
            if not name or not value:
                raise click.BadParameter(f"{part!r} is not of the form A=B")
            found[name] = value
    return found


def names(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """Repeated, or separated by commas."""
    return [name for text in given for name in name_list(text)]


data = click.argument("data", type=PATH)
several_data = click.argument("data", type=PATH, nargs=-1, required=True)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
steps = click.option(
    "--steps", metavar="S", help="all, odd, even, last, or a list such as 1-10,15,20-40:2,50-."
)
labels = click.option(
    "--labels", type=PATH, help="A label file, CSV or mask. By default, your own for the data."
)
several_labels = click.option(
    "--labels",
    type=PATH,
    multiple=True,
    help="A label file, CSV or mask, once per DATA. By default, your own for the data.",
)
mapping = click.option(
    "--map",
    "mapping",
    metavar="A=B",
    multiple=True,
    callback=pairs,
    help="Where A is met, read B. A is a name in the avatar's rules, and B the data's name or "
    "arithmetic on it, as in disp=disp/1000; or A is a value or colour in the labels, and B a "
    "level.",
)
classes = click.option(
    "--classes",
    metavar="NAMES",
    multiple=True,
    callback=names,
    help="Unordered classes in place of levels, such as land,water,road. "
    "The first is the background.",
)
class_field = click.option(
    "--class", "class_field", metavar="NAME", help="Take the labels from this column or variable."
)
output_folder = click.option(
    "-o",
    "--output",
    "folder",
    type=PATH,
    required=True,
    metavar="DIR",
    help="The folder to write to.",
)
write = click.option(
    "--write",
    metavar="NAMES",
    help="Writers, such as exodus,flat,html. By default, those that suit the data.",
)
workers = click.option(
    "--workers",
    type=click.IntRange(1, 4096),
    metavar="N",
    help="Threads. By default, one per core.",
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
