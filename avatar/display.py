"""What lets any layer show itself, and its progress, in a notebook.

The tables and pictures are made by `avatar.notebook`, which lies above what it shows. Like the
public names, it is loaded on first use.
"""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

#: A bar is redrawn at most this often, in seconds, since each time is a message to the browser.
_REDRAW_SECONDS = 0.1


def displays() -> ModuleType:
    """The package `avatar.notebook`."""
    return import_module("avatar.notebook")


class Displayed:
    """Shows itself as tables and pictures when it ends a cell."""

    def _repr_html_(self) -> str:
        return str(displays().to_html(self))


class DisplayedEvaluation(Displayed, dict[str, Any]):
    """The dictionary that `Avatar.evaluate` returns."""


class DisplayedRows(Displayed, list[Any]):
    """Dictionaries with the same keys, such as `avatar.table` returns."""


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, float], None] | None]:
    """In a notebook, show a bar while the block runs. Elsewhere, give `None`.

    The bar only shows that work is going on, until it is called with how much is done of how much.
    """
    ipython = sys.modules.get("IPython")
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
        yield None
        return
    from IPython.display import HTML, display

    text = html.escape(title)
    handle = display(HTML(f"<progress></progress> {text}"), display_id=True)
    drawn = 0.0

    def advance(done: float, total: float) -> None:
        nonlocal drawn
        if time.monotonic() - drawn > _REDRAW_SECONDS:
            drawn = time.monotonic()
            bar = f'<progress value="{done}" max="{total}"></progress>'
            handle.update(HTML(f"{bar} {text}: {int(done):,} of {int(total):,} steps"))

    try:
        yield advance
    finally:
        handle.update({"text/html": ""}, raw=True)
