"""Reaching a Dask scheduler, without loading Dask unless one is named."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from avatar.errors import AvatarError, blaming


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """A client as given, or one for the length of the block if given an address."""
    if not isinstance(client, str):
        yield client
        return
    try:
        from distributed import Client
    except ImportError:
        raise AvatarError("a cluster needs Dask: install Avatar with the extra [cluster]") from None
    with blaming(client, "cannot reach a Dask scheduler there"):
        opened = Client(client, timeout=10, set_as_default=False)
    with opened:
        yield opened
