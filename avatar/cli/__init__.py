"""The `avatar` command. Each subcommand is a module that parses, calls and prints."""

import logging
import os
import sys
from importlib import import_module
from typing import Any

import click

from avatar.cli.tuning import tune_process
from avatar.errors import AvatarError, command_advice

# In the order of the work. Modules import little until they run, so that --help is quick.
COMMANDS = (
    "demo info view paraview label train rules apply query table "
    "relations patterns evaluate suggest export list plugins"
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS.split()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"avatar.cli.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with command_advice():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (AvatarError, OSError, MemoryError) as error:
            if os.environ.get("AVATAR_TRACEBACK"):
                raise
            raise click.ClickException(str(error) or "out of memory") from None


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + record.getMessage(), err=True)


@click.group("avatar", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="saliency-avatar")
def main() -> None:
    """Paint what interests you in a simulation or an image; readable rules find the rest.

    Start with: avatar demo
    """
    tune_process()
    log = logging.getLogger("avatar")
    log.handlers = [Messages()]
    log.setLevel(logging.INFO if sys.stderr.isatty() else logging.WARNING)
