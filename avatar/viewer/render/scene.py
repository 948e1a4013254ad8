"""From a document to its view and its picture, redoing only what has changed."""

import numpy as np

from avatar.data import Grid, Mesh
from avatar.viewer.model.document import Document
from avatar.viewer.model.memory import Memo
from avatar.viewer.model.selection import View
from avatar.viewer.render.grid_view import GridView
from avatar.viewer.render.mesh_view import MeshView, Rasterise
from avatar.viewer.render.picture import Overlays, draw


class Scene:
    def __init__(self, rasterise: Rasterise) -> None:
        self._rasterise, self._memo = rasterise, Memo()

    def view(self, document: Document) -> View:
        geometry, camera, display = document.geometry, document.camera, document.display
        view: View
        if isinstance(geometry, Grid):
            inputs = geometry, camera, display.slice
            view = self._memo("view", inputs, lambda: GridView(*inputs))
        else:
            assert isinstance(geometry, Mesh)
            view = self._mesh_view(document, geometry)
        view.channels, view.limits = document.channels(), document.limits()
        return view

    def picture(self, document: Document, overlays: Overlays) -> np.ndarray:
        """The very same array for as long as nothing in it changes."""
        view, display = self.view(document), document.display
        colouring = view, document.step, display.channels

        def sample() -> np.ndarray:
            planes = [view.sample(values) for values in view.channels]
            return np.array(planes or [np.zeros_like(view.light)])

        def colour() -> np.ndarray:
            samples = self._memo("samples", colouring, sample)
            return draw(view, samples, display, document.labels.levels, overlays)

        return self._memo("picture", (colouring, display, overlays), colour)

    def _mesh_view(self, document: Document, mesh: Mesh) -> MeshView:
        from avatar.viewer.render.surface import Surface

        camera, display = document.camera, document.display
        cut = mesh, display.hidden, display.axis, display.clip, display.flipped, display.edges
        surface = self._memo("surface", cut, lambda: Surface(mesh, display))
        return self._memo(
            "view",
            (surface, document.pose, camera),
            lambda: MeshView(mesh, surface, document.points(), camera, self._rasterise),
        )
