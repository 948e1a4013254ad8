"""A mesh as the page draws it: vertices that stand for nodes, triangles, and their motion."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self, cast

import numpy as np

from avatar.plugin import Dataset, Mesh
from avatar_plugins.report.budget import Budget
from avatar_plugins.report.columns import Columns, encode, in_units, unit_for
from avatar_plugins.report.surface import Surface

_MIN_CLOSE_UP = 4000  # vertices
_MAX_CLOSE_UP = 15_000
_SURROUNDINGS = 12  # times as many nodes as a region has

Entry = dict[str, Any]


class _Shown(Protocol):
    def shown(self, step: int) -> np.ndarray | None:
        """As `Surface.shown`."""


@dataclass(frozen=True)
class Scene:
    """Vertex `v` stands at the node `sites[v]`. Where nodes were merged, `vertex_of` says how."""

    dataset: Dataset
    mesh: Mesh
    surface: _Shown
    sites: np.ndarray
    #: The first block of each vertex's node.
    blocks: np.ndarray
    triangles: np.ndarray
    #: For each triangle of the surface, the one here that stands for it, or -1.
    triangle_of: np.ndarray
    vertex_of: np.ndarray | None = None

    @classmethod
    def of(cls, dataset: Dataset, steps: list[int]) -> Self:
        """The whole of the mesh that these steps share."""
        mesh = cast(Mesh, dataset.geometry(steps[0]))
        surface = Surface(dataset, steps)
        triangles = surface.triangles
        every = np.arange(len(triangles))
        return cls(dataset, mesh, surface, np.arange(mesh.size), mesh.block_of, triangles, every)

    def simplified(self, most: int) -> Self:
        """With at most `most` vertices: nodes of one block in one cell of a grid become one."""
        if len(self.sites) <= most:
            return self
        blocks = Clusters.apart(self.blocks, len(self.mesh.blocks), most)
        clusters = Clusters.fitted(self._points, blocks, most)
        vertex_of = np.searchsorted(*clusters.cells(self._points, blocks))
        sites = np.empty(vertex_of.max() + 1, np.int64)
        sites[vertex_of] = self.sites
        sites[vertex_of[self.triangles[:, 0]]] = self.triangles[:, 0]  # prefer the surface
        triangles, triangle_of = merged_triangles(self.triangles, vertex_of)
        return replace(
            self,
            sites=sites,
            blocks=self.blocks[sites],
            triangles=triangles,
            triangle_of=triangle_of,
            vertex_of=vertex_of,
        )

    def close_up(self, site: int, size: int) -> Self | None:
        """The nodes around a region of this size, in full detail; unless they are too many."""
        if not close_up_size(size):
            return None
        distances = np.zeros(len(self.sites), self._points.dtype)
        for axis in self._points.T:
            distances += (axis - axis[site]) ** 2
        count = min(close_up_size(size), len(distances) - 1)
        inside = distances <= np.partition(distances, count)[count]
        kept = inside[self.triangles].all(axis=1)
        sites = np.flatnonzero(inside)
        return replace(
            self,
            sites=sites,
            blocks=self.blocks[sites],
            triangles=np.searchsorted(sites, self.triangles[kept]),
            triangle_of=np.where(kept, np.cumsum(kept) - 1, -1),
        )

    def add_to(self, budget: Budget, name: str, frames: list[int]) -> Entry:
        columns = {
            f"{name}/sites": encode(self.sites),
            f"{name}/triangles": encode(self.triangles.T),
            f"{name}/points": encode(in_units(self._points.T, self._unit)),
            f"{name}/blocks": encode(self.blocks),
        }
        if self.vertex_of is not None:
            columns[f"{name}/vertexOf"] = encode(self.vertex_of)
        budget.add(columns | self.frames(name, frames))
        return {"name": name, "unit": self._unit, "frames": frames}

    def frames(self, name: str, steps: list[int]) -> Columns:
        """How far each vertex has moved at each step, and which triangles show, if either varies.

        A vertex whose displacement is missing stays where it was last seen.
        """
        dataset = self.dataset
        fields = dataset.groups[dataset.displacement].components if dataset.displacement else ()
        moved = np.zeros((3, len(self.sites)))
        read = dataset.reader_at(self.sites)
        columns = {}
        for step in steps:
            for known, field in zip(moved, fields, strict=False):
                values = read(step, field) if field else 0
                np.copyto(known, values, where=np.isfinite(values))
            if fields:
                columns[f"{name}/moved/{step}"] = encode(in_units(moved, self._unit))
            if (on_surface := self.surface.shown(step)) is not None:
                shown = np.zeros(len(self.triangles), np.uint8)
                shown[self.triangle_of[on_surface & (self.triangle_of >= 0)]] = 1
                columns[f"{name}/shown/{step}"] = encode(shown)
        return columns

    @cached_property
    def _points(self) -> np.ndarray:
        return np.nan_to_num(self.mesh.positions(self.sites))

    @cached_property
    def _unit(self) -> float:
        return unit_for(self._points, 3) / 2


@dataclass(frozen=True)
class Clusters:
    """A grid, in each of whose cells the nodes of one block become one vertex."""

    corner: np.ndarray
    width: float

    @classmethod
    def fitted(cls, points: np.ndarray, blocks: np.ndarray, most: int) -> Self:
        """The finest that has at most `most` cells in use."""
        corner = np.array([axis.min() for axis in points.T])
        width = float(max(np.ptp(axis) for axis in points.T) or 1) / math.sqrt(most)
        while (count := len(cls(corner, width).cells(points, blocks)[0])) > most:
            # Cells in use fall with the square of their width on a shell, and the cube in a solid.
            width *= max(1.1, (count / most) ** 0.45)
        return cls(corner, width)

    @staticmethod
    def apart(blocks: np.ndarray, block_count: int, most: int) -> np.ndarray:
        """The nodes' blocks from 0; or all 0, if there are too many blocks to keep apart."""
        return blocks + 1 if block_count < most // 8 else np.zeros_like(blocks)

    def keys(self, points: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        keys = blocks.astype(np.int64)
        for axis, least in zip(points.T, self.corner, strict=True):
            keys = keys << 16 | ((axis - least) / self.width).astype(np.uint16)
        return keys

    def cells(self, points: np.ndarray, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The keys of the cells in use, ascending; and the key of each point."""
        keys = self.keys(points, blocks)
        cells = np.sort(keys)  # several times as fast as `np.unique`
        return cells[np.diff(cells, prepend=-1) > 0], keys


def merged_triangles(triangles: np.ndarray, vertex_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct triangles between vertices; and which stands for each old one, or -1."""
    corners = np.sort(vertex_of[triangles])
    has_collapsed = (np.diff(corners) == 0).any(axis=1)
    kept = ~has_collapsed | (triangles[:, 1] == triangles[:, 2])
    corners = corners[kept]
    is_line = corners[:, 0] == corners[:, 1]
    corners[is_line, 1] = corners[is_line, 2]
    keys = corners @ [2**40, 2**20, 1]
    _, distinct, merged = np.unique(keys, return_index=True, return_inverse=True)
    triangle_of = np.full(len(kept), -1)
    triangle_of[kept] = merged
    return corners[distinct], triangle_of


def close_up_size(region_size: int) -> int:
    """How many nodes to show around a region; 0 if it is too large to show in full detail."""
    if 2 * region_size > _MAX_CLOSE_UP:
        return 0
    return min(max(_SURROUNDINGS * region_size, _MIN_CLOSE_UP), _MAX_CLOSE_UP)
