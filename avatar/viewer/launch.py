"""Starting the viewer, from a script, a command or a notebook."""

import asyncio
import html
import os
import signal
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from avatar.data import select_steps
from avatar.errors import AvatarError
from avatar.labels import Labels
from avatar.viewer.model.label_files import paintable
from avatar.viewer.render.raster import probe
from avatar.workflow import inputs

if TYPE_CHECKING:
    from avatar.viewer.server.serving import Viewer
    from avatar.workflow.avatar import Avatar

_running: set["asyncio.Task[None]"] = set()  # an event loop holds its tasks only weakly


def view(
    data: inputs.Data,
    labels: Any = None,
    avatar: "Avatar | str | os.PathLike[str] | None" = None,
    *,
    port: int = 0,
    browser: bool = True,
    step: int | None = None,
    node: int | None = None,
    mapping: Mapping[str, str] | None = None,
    **options: Any,
) -> "Viewer":
    """Open one dataset or a list in the browser, with one source of labels for each.

    `step` (from 1) and `node` say where to start. `mapping` renames the avatar's fields, or reads
    the values of a mask. The other keywords are those of `TrainOptions`.

    In a script this returns after Ctrl-C. Where an event loop is running, as in Jupyter, it
    returns at once, and the viewer serves until its `close()` is called.
    """
    probe()
    from avatar.viewer.model.session import Session
    from avatar.viewer.server.page import Page
    from avatar.viewer.server.serving import Viewer
    from avatar.workflow.training.options import TrainOptions

    labelled, rename = _open(data, labels, mapping or {})
    viewer = Viewer()
    session = Session(labelled, viewer.rasterise, TrainOptions(**options), viewer.changed)
    viewer.page = page = Page(session)
    if avatar is not None:
        page.finishing.load(
            os.fspath(avatar) if isinstance(avatar, os.PathLike) else avatar, rename
        )
    if step is not None:
        dataset = page.document.dataset
        page.document.go(select_steps(step, dataset.step_count, dataset.path)[0])
        page.document.fit()
    if node is not None:
        page.review.site_of(node)  # refused now, rather than in the page
        viewer.opening = lambda: page.review.find(node)
    if _is_in_event_loop():
        _start(viewer, port, browser)
    else:
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve_until_stopped(viewer, port, browser))
    return viewer


def _is_in_event_loop() -> bool:
    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


def _open(
    data: inputs.Data, labels: Any, mapping: Mapping[str, str]
) -> tuple[list[Labels], dict[str, str]]:
    """The labels of each dataset, and the part of `mapping` that names fields."""
    pairs = inputs.paired(data, labels)
    datasets, sources = zip(*pairs, strict=True)
    rename = {ours: own for ours, own in mapping.items() if any(d.find(own) for d in datasets)}
    values = {value: level for value, level in mapping.items() if value not in rename}
    if values and not any(sources):
        raise AvatarError(
            f"{datasets[0].path} has no field {next(iter(values.values()))!r} to map to"
        )
    return [paintable(*pair, values) for pair in pairs], rename


async def _serve_until_stopped(viewer: "Viewer", port: int, browser: bool) -> None:
    with suppress(NotImplementedError, RuntimeError):  # on Windows, or off the main thread
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, viewer.close)
    # The hand should not wait long for Python's lock while the avatar learns.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0005)
    try:
        await _start(viewer, port, browser)
    finally:
        sys.setswitchinterval(interval)


def _start(viewer: "Viewer", port: int, browser: bool) -> "asyncio.Task[None]":
    async def announce() -> None:
        lines = [f"The viewer is at {viewer.url}"]
        for document in viewer.page.session.documents:
            kept = document.labels.path or "memory only"
            lines.append(f"Labels for {document.dataset.path.name} are kept in {kept}")
        print("\n".join(lines), flush=True)
        if browser and _has_desktop():
            await _open_browser(viewer.url)

    task = viewer.start(port, announce)
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


def _has_desktop() -> bool:
    """Without one, `webbrowser` would hand the terminal to a text browser."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(map(os.environ.get, names))


async def _open_browser(url: str) -> None:
    """Through a private file, since other users can read a browser's command line."""
    with tempfile.TemporaryDirectory(prefix="avatar-") as folder:
        page = Path(folder, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">')
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        await asyncio.sleep(120)
