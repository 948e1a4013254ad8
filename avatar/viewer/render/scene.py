"""From a document to its view and its picture, redoing only what has changed."""

import numpy as np

from avatar.viewer.model.document import Document
from avatar.viewer.model.kinds import GridDocument, MeshDocument
from avatar.viewer.model.memory import Memo
from avatar.viewer.model.overlays import Overlays
from avatar.viewer.model.selection import View
from avatar.viewer.render import rays
from avatar.viewer.render.grid_view import SliceView
from avatar.viewer.render.mesh_view import MeshView
from avatar.viewer.render.picture import draw
from avatar.viewer.render.volume_view import VolumeView, iso_field, mark_field


class Scene:
    def __init__(self) -> None:
        self._memo = Memo()

    def view(self, document: Document, overlays: Overlays) -> View:
        view: View
        if isinstance(document, MeshDocument):
            view = self._mesh_view(document)
        else:
            assert isinstance(document, GridDocument)
            is_solid = document.display.solid
            view = self._volume_view(document, overlays) if is_solid else self._slice_view(document)
        view.channels = document.channels()
        view.ranges = document.ranges()
        return view

    def picture(self, document: Document, overlays: Overlays) -> np.ndarray:
        """The very same array for as long as nothing in it changes."""
        view = self.view(document, overlays)
        display = document.display
        colouring = view, document, document.step, display.channels

        def sample() -> np.ndarray:
            return np.array(list(map(view.sample, view.channels)) or [np.zeros(view.sites.shape)])

        def colour() -> np.ndarray:
            return draw(view, self._memo("samples", colouring, sample), display, overlays)

        return self._memo("picture", (colouring, display, overlays), colour)

    def _mesh_view(self, document: MeshDocument) -> MeshView:
        from avatar.viewer.render.surface import Surface  # it loads VTK

        mesh = document.mesh
        display = document.display
        surface = self._memo(
            "surface",
            (document.living, display.hidden, document.plane, display.edges),
            lambda: Surface(mesh, document.shown_elements(), document.plane, display.edges),
        )
        return self._memo(
            "view",
            (surface, document.pose, document.camera),
            lambda: MeshView(mesh, surface, document.points(), document.camera),
        )

    def _slice_view(self, document: GridDocument) -> SliceView:
        inputs = document.grid, document.camera, document.display.slice
        return self._memo("view", inputs, lambda: SliceView(*inputs))

    def _volume_view(self, document: GridDocument, overlays: Overlays) -> VolumeView:
        grid = document.grid
        camera = document.camera
        plane = document.plane
        isosurface = document.isosurface()
        below = document.display.iso_below
        surface = document, document.step, isosurface, below

        def cast(field: np.ndarray) -> rays.Hits:
            return rays.cast(field.reshape(grid.shape), grid, camera, plane)

        def cast_surface() -> rays.Hits | None:
            if isosurface is None:
                return None
            text, level = isosurface
            values = document.values(document.step, text)
            return cast(self._memo("iso field", surface, lambda: iso_field(values, level, below)))

        def build() -> VolumeView:
            marks = cast(self._memo("mark field", overlays, lambda: mark_field(overlays)))
            hits = self._memo("iso hits", (surface, camera, plane), cast_surface)
            return VolumeView(grid, camera, plane, marks, hits)

        return self._memo("view", (overlays, surface, camera, plane), build)
