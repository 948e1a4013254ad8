"""The one exception that users are meant to see, and the wording of messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class AvatarError(Exception):
    """Bad input. The message names the file and the cause, and is shown without a traceback."""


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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (int(count) != 1)}"
