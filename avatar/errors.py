"""The one exception that users are meant to see, and the wording of messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import SupportsInt

# One flag for the process, and not a context variable, so that every thread hears it.
_in_command = False


class AvatarError(Exception):
    """Bad input. The message names the file and the cause, and is shown without a traceback."""


def advice(*, python: str, command: str) -> str:
    """Choose the wording of a remedy that suits how Avatar is being used.

    Examples
    --------
    >>> advice(python="pass labels=", command="give --labels")
    'pass labels='
    """
    return command if _in_command else python


def in_command() -> bool:
    """Whether `advice` speaks of the command line, which a cluster's workers must be told."""
    return _in_command


@contextmanager
def command_advice(enabled: bool = True) -> Iterator[None]:
    """Within this block, `advice` speaks of the command line."""
    global _in_command
    before = _in_command
    _in_command = enabled
    try:
        yield
    finally:
        _in_command = before


@contextmanager
def blaming(source: object, problem: str = "cannot be read") -> Iterator[None]:
    """Turn whatever a format library raises on a bad file into an error that names the file."""
    try:
        yield
    except AvatarError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise AvatarError(f"{source}: {problem}: {cause}") from error


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items for a message, cutting a long list short."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return (", ".join(words[:most]) or "none") + rest


def counted(count: SupportsInt, noun: str) -> str:
    """A count with its noun, such as `1 step` or `1,200 nodes`."""
    return f"1 {noun}" if int(count) == 1 else f"{int(count):,} {noun}s"
