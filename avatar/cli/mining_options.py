"""The options that `relations` and `patterns` share."""

from collections.abc import Callable

import click

from avatar.cli import options

_SHARED = (
    options.steps,
    click.option(
        "--feature",
        "expressions",
        metavar="EXPR",
        multiple=True,
        help="A further variable, such as 'rho * T' or 'mean(T, 1)'. May be repeated.",
    ),
    click.option(
        "--include",
        metavar="NAMES",
        multiple=True,
        callback=options.names,
        help="Fields or feature families to add; wildcards work.",
    ),
    click.option(
        "--exclude",
        metavar="NAMES",
        multiple=True,
        callback=options.names,
        help="Fields, families or functions to leave out.",
    ),
    click.option(
        "--derived/--no-derived", default=True, help="Whether to add invariants and strains."
    ),
    click.option(
        "-o", "--output", "page", type=options.PATH, metavar="PAGE.html", help="Write a page too."
    ),
    options.as_json,
)


def mining_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SHARED):
        command = option(command)
    return command
