"""Figures for Matplotlib. The pictures in them are the viewer's, so they need no OpenGL."""

import io
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from avatar.data import Dataset
from avatar.data.steps import step_index
from avatar.errors import AvatarError, counted, listing
from avatar.findings.overview import has_background
from avatar.labels import UNPAINTED, Labels, Levels
from avatar.notebook.markup import PICTURE_WIDTH
from avatar.viewer.model.camera import VIEWS
from avatar.viewer.model.document import Document
from avatar.viewer.model.kinds import open_document
from avatar.viewer.model.overlays import Overlays
from avatar.viewer.render.colours import colour_table
from avatar.viewer.render.scene import Scene
from avatar.workflow.applying.result import Result

#: In pixels; sharp at the width of a notebook's cell.
_PICTURE_SIZE = (1000, 700)
_DOTS_PER_INCH = 150
#: Another side is shown only if so many times more findings can be seen from there.
_BETTER_SIDE = 1.5
_SIDES = ((-0.45, 1, 0.35), (1, 0.45, -0.35), (-1, -0.45, -0.35))
_SLICE_AXES = {"+x": 0, "-x": 0, "+y": 1, "-y": 1, "+z": 2, "-z": 2}
#: A name with two dollar signs in it is no formula.
_PLAIN_TEXT: Any = {"text.parse_math": False, "font.size": 9}


class NotebookFigure(Figure):
    """It shows itself even where pyplot has not been started."""

    def to_png(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=_DOTS_PER_INCH)
        return png.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.to_png(), {"width": PICTURE_WIDTH}


@rc_context(_PLAIN_TEXT)
def plot_dataset(dataset: Dataset, step: int) -> NotebookFigure:
    """`step` is an index from 0."""
    document = _document(dataset, step)
    figure, axes = _figure(height=4.0)
    _draw(axes, document, Overlays(_unpainted(document), Levels()))
    axes.set_title(_moment(dataset, step))
    return figure


@rc_context(_PLAIN_TEXT)
def plot_step(
    result: Result, step: int | None, colour_by: str | None, view: str | None
) -> NotebookFigure:
    """See `Result.plot`."""
    if step is None:
        step = result.steps[int(result.counts[:, 1:].sum(axis=1).argmax())]
    dataset = result.dataset
    index = step_index(step, dataset.step_count, result.name)
    if index + 1 not in result.steps:
        raise AvatarError(f"step {step} of {result.name} was not searched; see result.steps")
    if view is not None and view.lower() not in VIEWS:
        raise AvatarError(f"there is no view {view!r}; the views are {listing(VIEWS)}")
    levels = result.levels(step)
    found = np.flatnonzero(levels > 0)
    names = result.level_names
    document = _document(dataset, index)
    if colour_by:
        document.adjust({"channels": [colour_by]})
    colours = tuple(map(names.colour, range(len(names))))
    overlays = Overlays(_unpainted(document), names, levels, colours)
    _aim(document, overlays, found, view)
    figure, axes = _figure(height=4.4)
    seen = _draw(axes, document, overlays, found)
    title = f"{counted(len(found), document.geometry.site_name)} found"
    if seen < len(found):
        title += f", {seen:,} in sight"
    if lacking := np.count_nonzero(levels < 0):
        title += f"; {lacking:,} without data"
    axes.set_title(f"{_moment(dataset, index)}\n{title}")
    _add_legend(figure, names, np.unique(levels[found]).tolist())
    return figure


@rc_context(_PLAIN_TEXT)
def plot_timeline(result: Result) -> NotebookFigure:
    """See `Result.timeline`."""
    stored = result.annotation
    names = result.level_names
    shown = range(1 if has_background(stored) else 0, len(names))
    count = stored.record.step_count
    shares = np.zeros((count, len(names)))
    shares[stored.steps] = stored.shares
    edges = np.arange(count + 1) + 0.5
    figure, axes = _figure(height=2.3)
    below = np.zeros(count)
    for level in reversed(shown):
        above = below + shares[:, level]
        axes.stairs(above, edges, baseline=below, fill=True, color=names.colour(level))
        below = above
    top = 1.05 * below.max() or 1.0
    is_unknown = np.ones(count, bool)
    is_unknown[stored.steps] = ~result.counts.any(axis=1)
    extras = []
    if is_unknown.any():
        label = "not searched, or no data"
        extras.append(axes.stairs(top * is_unknown, edges, fill=True, color="0.92", label=label))
    measure = stored.figures["measure"]
    axes.set(xlim=edges[[0, -1]], ylim=(0, top), xlabel="step", ylabel=f"share of the {measure}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    _add_legend(figure, names, shown, extras)
    return figure


def _figure(height: float) -> tuple[NotebookFigure, Axes]:
    figure = NotebookFigure(figsize=(6.4, height), layout="constrained")
    return figure, figure.add_subplot()


def _document(dataset: Dataset, step: int) -> Document:
    if not dataset.geometry(step).dimension:
        raise AvatarError(f"{dataset.path} is a table and has no shape to draw")
    document = open_document(Labels(dataset))
    document.enter(step)
    document.resize(*_PICTURE_SIZE)
    document.fit()
    return document


def _unpainted(document: Document) -> np.ndarray:
    return np.full(document.geometry.size, UNPAINTED, np.int8)


def _aim(document: Document, overlays: Overlays, found: np.ndarray, view: str | None) -> None:
    """Choose the slice of a volume, or the side of a mesh, that shows the most findings."""
    view = view and view.lower()
    if document.is_sliced:
        if view == "oblique":
            document.adjust({"solid": True})
            return
        axis = _SLICE_AXES.get(view or "", document.display.axis)
        document.adjust({"axis": axis})
        if len(found):
            layers = document.geometry.indices_of(found)[:, axis]
            document.adjust({"slice": int(np.bincount(layers).argmax())})
    elif view:
        document.face(view)
    elif document.can_orbit and len(found):
        scene = Scene()
        cameras = [document.camera]
        cameras += [document.camera.looking_from(np.array(side)) for side in _SIDES]
        counts = []
        for camera in cameras:
            document.camera = camera
            document.fit()
            counts.append(float(scene.view(document, overlays).count_seen(found)))
        counts[0] *= _BETTER_SIDE
        document.camera = cameras[int(np.argmax(counts))]
        document.fit()


def _draw(
    axes: Axes, document: Document, overlays: Overlays, found: np.ndarray | None = None
) -> int:
    """Return how many of the `found` sites can be seen."""
    scene = Scene()
    display = document.display
    axes.imshow(scene.picture(document, overlays))
    axes.set(xticks=[], yticks=[])
    if document.is_sliced:
        axes.set_xlabel(f"the slice {'xyz'[display.axis]} = {display.slice}")
    if len(display.channels) == 1:
        ramp = ListedColormap(colour_table(display) / 255)
        scale = ScalarMappable(Normalize(*document.ranges()[0]), ramp)
        axes.figure.colorbar(scale, ax=axes, label=display.channels[0], shrink=0.7)
    return 0 if found is None else scene.view(document, overlays).count_seen(found)


def _moment(dataset: Dataset, step: int) -> str:
    if dataset.step_count == 1:
        return dataset.name
    when = f", time {dataset.times[step]:.6g}" if dataset.temporal else ""
    name = dataset.step_names[step] if dataset.step_names else dataset.name
    return f"{name}, step {step + 1}{when}"


def _add_legend(
    figure: Figure, names: Levels, levels: Iterable[int], extras: Iterable[Patch] = ()
) -> None:
    patches = [Patch(color=names.colour(level), label=names[level]) for level in levels]
    if handles := [*patches, *extras]:
        figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False)
