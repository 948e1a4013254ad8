"""A mesh as the page draws it: vertices that stand for nodes, triangles, and their motion."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from avatar.plugin import Dataset, Mesh
from avatar_plugins.report.columns import Columns, encode, in_units, unit_for
from avatar_plugins.report.surface import outline

MAX_VERTICES = 60_000
_CLOSE_UP_VERTICES = 15_000


@dataclass
class Scene:
    """Vertex `v` stands at the node `sites[v]`. Where nodes were merged, `vertex_of` says how."""

    mesh: Mesh
    sites: np.ndarray
    triangles: np.ndarray
    vertex_of: np.ndarray | None = None

    @classmethod
    def of(cls, mesh: Mesh) -> "Scene":
        return cls(mesh, np.arange(mesh.size), outline(mesh))

    def __post_init__(self) -> None:
        self._points = np.nan_to_num(self.mesh.points[self.sites])
        self._unit = unit_for(self._points, 3) / 2

    def simplified(self, most: int) -> "Scene":
        """With at most `most` vertices: nodes of one block in one cell of a grid become one."""
        if len(self.sites) <= most:
            return self
        axes = np.array(self._points.T - self._points.min(axis=0)[:, None], np.float32)
        blocks = (self.mesh.block_of.astype(np.int64) + 1) * (len(self.mesh.blocks) < most // 8)
        width = float(axes.max() or 1) / most**0.5
        while True:
            keys = blocks
            for axis in axes:
                keys = keys << 16 | (axis / np.float32(width)).astype(np.uint16)
            if len(cells := np.unique(keys, sorted=False)) <= most:
                break
            width *= max(1.1, (len(cells) / most) ** 0.45)
        vertex_of: Any = np.searchsorted(np.sort(cells), keys)
        sites = np.empty(len(cells), np.int64)
        sites[vertex_of] = self.sites
        sites[vertex_of[self.triangles[:, 0]]] = self.triangles[:, 0]  # prefer the surface
        a, b, c = vertex_of[self.triangles.T]
        kept = ((a != b) & (a != c) & (b != c)) | (self.triangles[:, 1] == self.triangles[:, 2])
        corners = np.sort(np.stack([a[kept], b[kept], c[kept]], axis=1))
        corners[:, 1] = np.where(corners[:, 0] == corners[:, 1], corners[:, 2], corners[:, 1])
        _, distinct = np.unique(corners @ [2**40, 2**20, 1], return_index=True)
        return Scene(self.mesh, sites, corners[distinct], vertex_of)

    def close_up(self, site: int, size: int) -> "Scene | None":
        """The nodes around a region of this size, in full detail; unless they are too many."""
        if 2 * size > _CLOSE_UP_VERTICES:
            return None
        distances = np.zeros(len(self.sites), self._points.dtype)
        for axis in self._points.T:
            distances += (axis - axis[site]) ** 2
        count = min(max(12 * size, 4000), _CLOSE_UP_VERTICES, len(distances) - 1)
        inside = distances <= np.partition(distances, count)[count]
        near = self.triangles[inside[self.triangles[:, 0]]]
        sites = np.flatnonzero(inside)
        return Scene(self.mesh, sites, np.searchsorted(sites, near[inside[near].all(axis=1)]))

    def pack(self, name: str) -> tuple[dict[str, Any], Columns]:
        columns = {
            f"{name}/sites": encode(self.sites),
            f"{name}/triangles": encode(self.triangles.T),
            f"{name}/points": encode(in_units(self._points.T, self._unit)),
            f"{name}/blocks": encode(self.mesh.block_of[self.sites]),
        }
        if self.vertex_of is not None:
            columns[f"{name}/vertexOf"] = encode(self.vertex_of)
        return {"name": name, "unit": self._unit}, columns

    def frame(self, name: str, dataset: Dataset, step: int) -> Columns:
        """How far each vertex has moved at a step, if the data says."""
        if not dataset.displacement:
            return {}
        moved = np.zeros((3, len(self.sites)))
        for axis, field in enumerate(dataset.groups[dataset.displacement].components):
            moved[axis] = dataset.read(step, field)[self.sites] if field else 0
        return {f"{name}/moved/{step}": encode(in_units(moved, self._unit))}
