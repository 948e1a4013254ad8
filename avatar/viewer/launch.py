"""Starting the viewer, from a script, a command or a notebook."""

import asyncio
import html
import os
import signal
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from weakref import WeakValueDictionary

from avatar.data import Steps
from avatar.data.steps import step_index
from avatar.errors import AvatarError, listing
from avatar.labels import Levels
from avatar.labels.opening import LabelSource
from avatar.viewer.handle import Viewer
from avatar.viewer.model.kinds import open_document
from avatar.viewer.model.label_files import paintable
from avatar.viewer.model.workbench import Workbench
from avatar.viewer.server.page import Page
from avatar.workflow import inputs
from avatar.workflow.avatar import Avatar
from avatar.workflow.library import load
from avatar.workflow.training.options import TrainOptions

if TYPE_CHECKING:
    from avatar.viewer.server.serving import PageServer

#: The servers that this process runs, by port.
_servers: WeakValueDictionary[int, PageServer] = WeakValueDictionary()
#: How long the file that leads a browser to the viewer is kept.
_BROWSER_SECONDS = 120


def view(
    data: inputs.Data | Sequence[inputs.Data],
    labels: LabelSource | Sequence[LabelSource] = None,
    avatar: Avatar | str | os.PathLike[str] | None = None,
    *,
    step: int | None = None,
    node: int | None = None,
    levels: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    mapping: Mapping[str, str] | None = None,
    port: int = 0,
    browser: bool | None = None,
    block: bool | None = None,
    user: str | None = None,
    category: str | None = None,
    steps: Steps = None,
    derived: bool = True,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    expressions: str | Sequence[str] = (),
    settings: Mapping[str, str] | None = None,
    partitions: int = TrainOptions.partitions,
    partition_by: Literal["random", "step", "spatial"] = "random",
    max_rules: int = TrainOptions.max_rules,
    workers: int | None = None,
) -> Viewer:
    """Browse and paint data, and watch the avatar learn: in a notebook's cell, or in the browser.

    Parameters
    ----------
    data
        A path, an open dataset or a PyVista mesh; or a list of them.
    labels
        For each dataset: a label file, new or not, a CSV or a mask to start from, or `Labels`.
        By default, your own labels for that data.
    avatar
        An avatar, its file or its category, to show in place of one learned from the labels.
    step, node
        Where to start: a step counted from 1, and the id of a node, pixel or voxel.
        By default, where you left off.
    levels, classes
        Names for rising levels, or for unordered classes of which the first is the background.
    mapping
        The names that the avatar's fields have in the data, or the levels of a mask's values.
    port
        By default, a free one. An earlier viewer of this process on that port is closed.
    browser
        Whether to open a browser. By default, unless the viewer is shown in a notebook.
    block
        Whether to return only after Ctrl-C. By default, unless in a notebook or an event loop.
    user, category, steps, derived, include, exclude, expressions, settings
        How the avatar is learned, as in `avatar.train`.
    partitions, partition_by, max_rules, workers
        Likewise.

    Returns
    -------
    Viewer
        It has the labels and the live avatar, and serves from a thread until it is closed.

    Examples
    --------
    >>> viewer = avatar.view("crush.ex2", step=20, browser=False, block=False)
    ... # doctest: +ELLIPSIS
    The viewer is at http://127.0.0.1:...
    >>> viewer.step
    20
    >>> viewer.close()
    """
    from avatar.viewer.server.serving import PageServer  # it loads trame

    options = TrainOptions(
        steps=steps,
        user=user,
        category=category,
        derived=derived,
        include=include,
        exclude=exclude,
        expressions=expressions,
        settings=dict(settings or {}),
        partitions=partitions,
        partition_by=partition_by,
        max_rules=max_rules,
        workers=workers,
    )
    stored = avatar if avatar is None or isinstance(avatar, Avatar) else load(avatar)
    rename, values = stored.recipe.split_mapping(mapping or {}) if stored else ({}, mapping or {})
    pairs = inputs.paired(data, labels)
    if values and not any(source for _, source in pairs):
        raise AvatarError(f"nothing is called {listing(values)}, in an avatar or in labels, to map")
    named = Levels.of(levels, classes)
    documents = [
        open_document(paintable(dataset, source, values, named), is_own=source is None)
        for dataset, source in pairs
    ]
    server = PageServer()
    page = Page(documents, options, server.changed)
    page.bench.workspace.restore()
    if stored:
        page.bench.files.load(stored, rename)
    _set_out(page.bench, step, node)
    if earlier := _servers.get(port):
        earlier.stop()
    server.start(page, port, lambda: "" if node is None else page.bench.inspector.find(node))
    _servers[server.port] = server
    viewer = Viewer(page.bench.session, server)
    _announce(viewer, browser)
    if block or (block is None and not (_is_in_notebook() or _is_in_event_loop())):
        _serve_until_interrupted(server)
    return viewer


def _set_out(bench: Workbench, step: int | None, node: int | None) -> None:
    """Go to the step that was asked for in the first dataset, and check the node."""
    if step is None and node is None:
        return
    bench.session.switch(0)
    first = bench.document
    if step is not None:
        first.enter(step_index(step, first.dataset.step_count, first.dataset.path))
        first.fit()
    if node is not None:
        bench.inspector.site_of(node)  # refused now, rather than in the page


def _announce(viewer: Viewer, browser: bool | None) -> None:
    """A notebook is saved with its output, which must therefore not have the key."""
    lines = [] if _is_in_notebook() else [f"The viewer is at {viewer.url}"]
    for labels in viewer.all_labels:
        kept = labels.path or "memory only"
        lines.append(f"Labels for {labels.dataset.path.name} are kept in {kept}")
    print("\n".join(lines), flush=True)
    if _is_in_notebook() and not browser:
        viewer.show()
    elif browser is not False and _has_desktop():
        _open_browser(viewer.url)


def _serve_until_interrupted(server: PageServer) -> None:
    """SIGTERM, which a batch system sends, ends it as Ctrl-C does."""
    is_main = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
    try:
        with suppress(KeyboardInterrupt):
            while not server.stopped.wait(1):  # on Windows, Ctrl-C cannot end an endless wait
                pass
    finally:
        if before is not None:
            signal.signal(signal.SIGTERM, before)
        server.stop()


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def _is_in_event_loop() -> bool:
    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


def _has_desktop() -> bool:
    """Without one, `webbrowser` would hand the terminal to a text browser."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(map(os.environ.get, names))


def _open_browser(url: str) -> None:
    """Through a private file, since other users can read a browser's command line."""
    folder = tempfile.TemporaryDirectory(prefix="avatar-")
    page = Path(folder.name, "open.html")
    page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">')
    threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
    cleaner = threading.Timer(_BROWSER_SECONDS, folder.cleanup)
    cleaner.daemon = True
    cleaner.start()
