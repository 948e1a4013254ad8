"""The viewer's state, with no GUI: open datasets, the live avatar, and strokes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from avatar.errors import AvatarError
from avatar.features import Term
from avatar.features.survey import propose
from avatar.labels import UNPAINTED, Labels
from avatar.registry import SelectionTool, plugins
from avatar.viewer.model.display import value_range
from avatar.viewer.model.document import Document
from avatar.viewer.model.live import Live
from avatar.viewer.model.memory import Values
from avatar.viewer.model.prediction import LivePrediction
from avatar.viewer.model.selection import Gesture, View
from avatar.viewer.model.tasks import BackgroundTask, Progress
from avatar.viewer.render.mesh_view import Rasterise
from avatar.viewer.render.raster import require_gl
from avatar.viewer.render.scene import Scene
from avatar.workflow import inputs
from avatar.workflow.training.options import TrainOptions


class Session:
    """Use it from one thread. `changed` is called from others, when background work has news."""

    def __init__(
        self,
        labelled: Sequence[Labels],
        rasterise: Rasterise,
        options: TrainOptions | None = None,
        changed: Callable[[], None] = lambda: None,
    ) -> None:
        self.documents = [_drawable(labels) for labels in labelled]
        self.document = self.documents[0]
        self.changed = changed
        self.scene = Scene(rasterise)
        self.live = Live(self.documents, lambda: self.document, options or TrainOptions(), changed)
        #: The derived features that the open dataset can be coloured by, with their families.
        self.features: BackgroundTask[dict[Term, str]] = BackgroundTask(changed)
        #: The range of the coloured values over all steps, on its way to the legend.
        self.range_scan: BackgroundTask[tuple[Document, tuple[str, ...], list[float]]] = (
            BackgroundTask(changed)
        )

    @property
    def view(self) -> View:
        return self.scene.view(self.document)

    @property
    def forecast(self) -> LivePrediction | None:
        """The newest that has the step in view."""
        known = (kept.get(self.document) for kept in (self.live.newest, self.live.complete))
        return next((own for own in known if own and self.document.step in own.counts), None)

    def start(self) -> None:
        """Begin the work in the background."""
        self.live.start()
        self._list_features()

    def close(self) -> None:
        for worker in (self.live, self.features, self.range_scan):
            worker.close()

    def switch(self, index: int) -> None:
        before, self.document = self.document, self.documents[index]
        before.values.clear()
        self.document.resize(*before.camera.size)
        self._list_features()

    def open(self, path: str) -> None:
        """Add a dataset, with the user's own labels for it."""
        labels = Labels.own(inputs.open(path.strip()))
        paths = [document.dataset.path.resolve() for document in self.documents]
        if (own := labels.dataset.path.resolve()) not in paths:
            self.documents.append(_drawable(labels))
        self.switch([*paths, own].index(own))

    def stroke(
        self, tool: str, path: Any, radius: float, options: Mapping[str, Any], level: int
    ) -> str:
        """Paint what a tool selects. Return what to tell the user, if anything."""
        chosen: SelectionTool = plugins("tools")[tool]
        gesture = Gesture(
            np.array(path, float).reshape(-1, 2), radius, defaults(chosen) | {**options}
        )
        selected, geometry = np.asarray(chosen.select(gesture, self.view)), self.document.geometry
        sites = np.flatnonzero(selected) if selected.dtype == bool else selected.astype(np.int64)
        if len(sites) and not 0 <= sites.min() <= sites.max() < geometry.size:
            raise AvatarError(f"the tool {tool} chose a {geometry.site_name} that does not exist")
        count = self.document.paint(sites, level, tool)
        if not count:
            return f"No {'painted ' * (level == UNPAINTED)}{geometry.site_name} there."
        drawn_by_hand = chosen.gesture in ("stroke", "box", "loop")
        return "" if drawn_by_hand else f"Painted {count:,} {geometry.site_name}s."

    def scan_range(self) -> None:
        """Hold the legend at the range of all steps, once that is known."""
        document, display = self.document, self.document.display

        def scan(progress: Progress) -> tuple[Document, tuple[str, ...], list[float]]:
            values, count = Values(document.dataset, 0), document.dataset.step_count
            ends: list[float] = []
            for step in range(count):
                progress(step, count)
                columns = [values(step, text) for text in display.channels]
                if any(np.isfinite(column).any() for column in columns):
                    ends += value_range(columns, display.contrast)
            return document, display.channels, [min(ends, default=0), max(ends, default=0)]

        self.range_scan.start(scan)

    def catch_up(self) -> None:
        """Take in what background work has finished, and tell it what has changed."""
        if self.range_scan.answer:
            document, channels, limits = self.range_scan.answer
            self.range_scan.cancel()
            if channels == document.display.channels:
                document.adjust({"limits": limits})
        self.live.wake()

    def _list_features(self) -> None:
        dataset = self.document.dataset
        self.features.start(lambda _: propose([dataset]))


def defaults(tool: SelectionTool) -> dict[str, Any]:
    return {name: own[0] if isinstance(own, tuple) else own for name, own in tool.options.items()}


def _drawable(labels: Labels) -> Document:
    document = Document(labels)
    if document.geometry.kind == "mesh":
        require_gl()
    return document
