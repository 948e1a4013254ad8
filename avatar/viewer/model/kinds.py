"""The two kinds of document: meshes, and the grids of images and volumes."""

from collections.abc import Hashable, Mapping
from typing import Any, cast

import numpy as np

from avatar.data import Grid, Mesh
from avatar.errors import AvatarError, advice
from avatar.labels import UNPAINTED, Labels
from avatar.viewer.model.display import (
    Display,
    colour_bands,
    corners_of,
    first_channels,
    value_range,
)
from avatar.viewer.model.document import Document

#: The views along x, y and z.
_AXIS_VIEWS = ("+x", "-y", "+z")
#: Past this many nodes, edges are too fine to see and slow to find.
_MOST_WITH_EDGES = 200_000
#: The 3D view of a volume takes about 10 bytes a voxel.
MAX_SOLID_VOXELS = 2**27
#: An overlay on pixels lets more of them through than one on a shaded surface.
_GRID_OPACITY = 0.7


def open_document(labels: Labels, is_own: bool = False) -> Document:
    geometry = labels.dataset.geometry()
    if not geometry.dimension:
        remedy = advice(python="avatar.label", command="`avatar label`")
        raise AvatarError(
            f"{labels.dataset.path} is a table and has no shape to draw; use {remedy}"
        )
    return GridDocument(labels, is_own) if geometry.shape else MeshDocument(labels, is_own)


class MeshDocument(Document):
    @property
    def mesh(self) -> Mesh:
        return cast(Mesh, self.geometry)

    @property
    def living(self) -> Hashable:
        """Steps on which the same elements are alive share this."""
        return self._memo("living", self.step, lambda: self.dataset.living(self.step))

    @property
    def pose(self) -> Hashable:
        """What the positions of the nodes depend on."""
        moves = self.dataset.displacement and self.display.deformation
        return (self.step, self.display.deformation) if moves else self.geometry

    def points(self) -> np.ndarray:
        """Where each node is drawn."""

        def deformed() -> np.ndarray:
            scale = self.display.deformation
            moved = self.dataset.displacements(self.step) if scale else None
            if moved is None:
                return self.mesh.points
            return self.mesh.points + (moved if scale == 1 else np.float32(scale) * moved)

        return self._memo("points", self.pose, deformed)

    def shown_elements(self) -> np.ndarray | None:
        """A mask of those that are neither dead nor in a hidden block; `None` for all."""
        alive = self.dataset.alive(self.step)
        if not self.display.hidden:
            return alive
        blocks = self.mesh.blocks
        is_shown = [block.name not in self.display.hidden for block in blocks]
        shown = np.repeat(np.array(is_shown, bool), list(map(len, blocks)))
        return shown if alive is None else shown & alive

    def positions(self, sites: np.ndarray) -> np.ndarray:
        return self.points()[sites]

    def rest_position(self, site: int) -> np.ndarray:
        return self.mesh.points[site]

    @property
    def bounds(self) -> np.ndarray:
        return self.mesh.bounds

    @property
    def can_orbit(self) -> bool:
        return self.geometry.dimension == 3

    def uncover(self, sites: np.ndarray, site: int | None = None) -> dict[str, Any]:
        wanted = np.zeros(self.geometry.size, bool)
        wanted[sites] = True
        hidden = self.display.hidden
        blocks = [block for block in self.mesh.blocks if block.name in hidden]
        needed = {block.name for block in blocks if wanted[block.nodes].any()}
        return {"hidden": tuple(name for name in hidden if name not in needed), "clipped": False}

    def _first_display(self) -> Display:
        return Display(first_channels(self.dataset), edges=self.geometry.size < _MOST_WITH_EDGES)

    def _usual_view(self) -> str:
        flat = np.flatnonzero(self.bounds[0] == self.bounds[1])
        return _AXIS_VIEWS[flat[-1]] if len(flat) else "oblique"

    def _outline(self) -> np.ndarray:
        shown = self.shown_elements()
        return self.points() if shown is None else self.points()[self.mesh.touched_by(shown)]


class GridDocument(Document):
    @property
    def grid(self) -> Grid:
        return cast(Grid, self.geometry)

    def positions(self, sites: np.ndarray) -> np.ndarray:
        return self.grid.drawn_positions(sites)

    def rest_position(self, site: int) -> np.ndarray:
        return self.positions(np.array([site]))[0]

    @property
    def bounds(self) -> np.ndarray:
        return self.grid.drawn_bounds

    @property
    def can_orbit(self) -> bool:
        return self.display.solid

    def isosurface(self) -> tuple[str, float] | None:
        """The feature whose isosurface is drawn in 3D, and its level."""
        display = self.display
        text = display.iso_feature or next(iter(display.channels), "")
        if not (display.solid and text):
            return None
        if display.iso_level is not None:
            return text, display.iso_level
        return text, sum(self.range_of(text)) / 2

    def range_of(self, text: str) -> tuple[float, float]:
        inputs = self.step, text
        return self._memo("range", inputs, lambda: value_range(self.values(*inputs))) or (0.0, 0.0)

    def painted_slices(self) -> list[int]:
        def scan() -> list[int]:
            has_paint = self.painted().reshape(self.grid.shape).T != UNPAINTED
            others = tuple(axis for axis in range(3) if axis != self.display.axis)
            return np.flatnonzero(has_paint.any(axis=others)).tolist()

        inputs = self.step, self.labels.revision, self.display.axis
        return self._memo("slices", inputs, scan) if self.is_sliced else []

    def adjust(self, changes: Mapping[str, Any]) -> None:
        if self.geometry.dimension == 2:
            super().adjust(changes)
            return
        if changes.get("solid") and self.geometry.size > MAX_SOLID_VOXELS:
            raise AvatarError(f"the 3D view takes at most {MAX_SOLID_VOXELS:,} voxels")
        before = self.display
        axis = changes.get("axis", before.axis)
        count = self.grid.shape[::-1][axis]
        layer = changes.get("slice", before.slice if axis == before.axis else count // 2)
        changes = {**changes, "slice": min(max(layer, 0), count - 1)}
        if "iso_feature" in changes or ("channels" in changes and not before.iso_feature):
            changes.setdefault("iso_level", None)
        super().adjust(changes)
        if self.display.solid != before.solid or (self.is_sliced and axis != before.axis):
            self.face()

    def face(self, view: str | None = None) -> None:
        super().face(view if self.can_orbit else None)

    def uncover(self, sites: np.ndarray, site: int | None = None) -> dict[str, Any]:
        """The slice that holds `site`; or else the one on which a stroke of `sites` was made."""
        if not self.is_sliced:
            return {"clipped": False}
        axis = self.display.axis
        indices = self.grid.indices_of(sites if site is None else np.array([site]))
        flat = np.flatnonzero(np.ptp(indices, axis=0) == 0).tolist()
        if flat and axis not in flat:
            axis = flat[-1]
        return {"axis": axis, "slice": int(np.bincount(indices[:, axis]).argmax())}

    def _first_display(self) -> Display:
        channels = first_channels(self.dataset)
        if self.geometry.dimension == 3:
            return Display(channels, slice=self.grid.shape[0] // 2, opacity=_GRID_OPACITY)
        channels = colour_bands(self.dataset) or channels
        return Display(channels, "gray", contrast=0.5, opacity=_GRID_OPACITY)

    def _usual_view(self) -> str:
        if self.is_sliced:
            return _AXIS_VIEWS[self.display.axis]
        return "oblique" if self.display.solid else "image"

    def _outline(self) -> np.ndarray:
        return corners_of(self.bounds)
