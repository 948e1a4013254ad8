"""A mesh as the page draws it: vertices that stand for nodes, triangles, and their motion."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self, cast

import numpy as np

from avatar.plugin import Dataset, Geometry, Mesh
from avatar.plugin.results import Region, StoredResult
from avatar_plugins.report.budget import Budget
from avatar_plugins.report.columns import Columns, encode, in_units, unit_for, weight
from avatar_plugins.report.surface import Surface

_MIN_VERTICES = 200
_MAX_VERTICES = 60_000
_BYTES_PER_VERTEX = 16  # with its triangles, deflated and as text
_SHAPE_SHARE = 1 / 3  # of the room; the rest is for motion
_MIN_CLOSE_UP = 4000  # vertices
_MAX_CLOSE_UP = 15_000
_SURROUNDINGS = 12  # times as many nodes as a region has

Entry = dict[str, Any]


def add_scenes(
    result: StoredResult,
    steps_of: dict[Geometry, list[int]],
    pictured: list[Region],
    budget: Budget,
    room: float,
) -> tuple[dict[Geometry, Entry], dict[int, Entry]]:
    """Add every mesh. Gives an entry for each, and one for each region's close-up, by rank."""
    affordable = _SHAPE_SHARE * room / _BYTES_PER_VERTEX / len(steps_of)
    most = int(np.clip(affordable, _MIN_VERTICES, _MAX_VERTICES))
    sites_with_data = dict(zip(result.steps, result.counts.sum(axis=1), strict=True))
    entries = {}
    close_ups = {}
    lacks_frames = False
    for index, (mesh, steps) in enumerate(steps_of.items()):
        whole = Scene.of(result.dataset, steps)
        scene = whole.simplified(most)
        regions = [region for region in pictured if region.best.step in steps]
        fullest = max(steps, key=lambda step: (sites_with_data[step], step))
        cost = weight(scene.frames("", [fullest])) * len(result.steps)
        stride = max(1, math.ceil(cost / ((1 - _SHAPE_SHARE) * room)))
        frames = sorted({*steps[::stride], steps[-1], *(region.best.step for region in regions)})
        lacks_frames |= len(frames) < len(steps)
        entries[mesh] = {
            "scene": scene.add_to(budget, f"scene/{index}", frames),
            "quietBlocks": _quiet_blocks(result, mesh, steps),
        }
        for region in regions if mesh.size > most else ():
            best = region.best
            if close_up := whole.close_up(best.peak, region.size_at(best.step)):
                name = f"closeUp/{region.rank}"
                close_ups[region.rank] = close_up.add_to(budget, name, [best.step])
    if any(mesh.size > most for mesh in steps_of):
        budget.left_out.append("The view merges neighbouring nodes, and salient ones prevail.")
    if lacks_frames:
        budget.left_out.append(
            "The view has the deformed shape of only some steps, and shows the nearest."
        )
    return entries, close_ups


def _quiet_blocks(result: StoredResult, mesh: Geometry, steps: list[int]) -> list[int]:
    """Those in which nothing is ever salient, or is a nearest miss, if there are others."""
    ever = reduce(np.maximum, map(result.levels_at, steps)) > 0
    misses = [miss["node"] for miss in result.nearest_misses if miss["step"] - 1 in steps]
    ever[mesh.sites_of(np.array(misses, np.int64))] = True
    quiet = [index for index, block in enumerate(mesh.blocks) if not ever[block.nodes].any()]
    return quiet if ever.any() else []


@dataclass(frozen=True)
class Scene:
    """Vertex `v` stands at the node `sites[v]`. Where nodes were merged, `vertex_of` says how."""

    dataset: Dataset
    mesh: Mesh
    surface: Surface
    sites: np.ndarray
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
        return cls(
            dataset, mesh, surface, np.arange(mesh.size), triangles, np.arange(len(triangles))
        )

    def simplified(self, most: int) -> Self:
        """With at most `most` vertices: nodes of one block in one cell of a grid become one."""
        if len(self.sites) <= most:
            return self
        vertex_of = self._clusters(most)
        sites = np.empty(vertex_of.max() + 1, np.int64)
        sites[vertex_of] = self.sites
        sites[vertex_of[self.triangles[:, 0]]] = self.triangles[:, 0]  # prefer the surface
        corners = np.sort(vertex_of[self.triangles])
        has_collapsed = (np.diff(corners) == 0).any(axis=1)
        kept = ~has_collapsed | (self.triangles[:, 1] == self.triangles[:, 2])
        corners = corners[kept]
        is_line = corners[:, 0] == corners[:, 1]
        corners[is_line, 1] = corners[is_line, 2]
        keys = corners @ [2**40, 2**20, 1]
        _, distinct, merged = np.unique(keys, return_index=True, return_inverse=True)
        triangle_of = np.full(len(kept), -1)
        triangle_of[kept] = merged
        return replace(
            self,
            sites=sites,
            triangles=corners[distinct],
            triangle_of=triangle_of,
            vertex_of=vertex_of,
        )

    def close_up(self, site: int, size: int) -> Self | None:
        """The nodes around a region of this size, in full detail; unless they are too many."""
        if 2 * size > _MAX_CLOSE_UP:
            return None
        distances = np.zeros(len(self.sites), self._points.dtype)
        for axis in self._points.T:
            distances += (axis - axis[site]) ** 2
        count = min(max(_SURROUNDINGS * size, _MIN_CLOSE_UP), _MAX_CLOSE_UP, len(distances) - 1)
        inside = distances <= np.partition(distances, count)[count]
        kept = inside[self.triangles].all(axis=1)
        sites = np.flatnonzero(inside)
        return replace(
            self,
            sites=sites,
            triangles=np.searchsorted(sites, self.triangles[kept]),
            triangle_of=np.where(kept, np.cumsum(kept) - 1, -1),
        )

    def add_to(self, budget: Budget, name: str, frames: list[int]) -> Entry:
        columns = {
            f"{name}/sites": encode(self.sites),
            f"{name}/triangles": encode(self.triangles.T),
            f"{name}/points": encode(in_units(self._points.T, self._unit)),
            f"{name}/blocks": encode(self.mesh.block_of[self.sites]),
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
        columns = {}
        for step in steps:
            for known, field in zip(moved, fields, strict=False):
                values = dataset.read(step, field)[self.sites] if field else 0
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
        return np.nan_to_num(self.mesh.points[self.sites])

    @cached_property
    def _unit(self) -> float:
        return unit_for(self._points, 3) / 2

    def _clusters(self, most: int) -> np.ndarray:
        """Number each vertex's cell, in the finest grid that has at most `most` cells in use."""
        axes = np.array(self._points.T - self._points.min(axis=0)[:, None], np.float32)
        blocks = self.mesh.block_of.astype(np.int64) + 1
        if len(self.mesh.blocks) >= most // 8:  # too many to keep apart
            blocks[:] = 0
        width = float(axes.max() or 1) / math.sqrt(most)
        while True:
            keys = blocks
            for axis in axes:
                keys = keys << 16 | (axis / np.float32(width)).astype(np.uint16)
            cells = np.sort(keys)  # several times as fast as `np.unique`
            cells = cells[np.diff(cells, prepend=-1) > 0]
            if len(cells) <= most:
                return np.searchsorted(cells, keys)
            # Cells in use fall with the square of their width on a shell, and the cube in a solid.
            width *= max(1.1, (len(cells) / most) ** 0.45)
