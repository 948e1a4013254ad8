"""The geometry of finite-element meshes and particles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from avatar.data.cells import Block, are_distinct, offsets_of
from avatar.data.geometry import Geometry, Reduction, Window
from avatar.data.measuring import cell_measures, edge_lengths
from avatar.data.numbering import Numbering
from avatar.data.patches import Patches
from avatar.data.reducing import sum_at_nodes, to_nodes
from avatar.threads import cached_once

#: Below this many nodes, cutting out a part costs more than computing on the whole.
_LEAST_TO_CUT = 50_000
#: So many particles tell their typical distance well enough.
_PARTICLES_MEASURED = 10_000


class Mesh(Geometry):
    """Nodes in file order, with one column of `points` per dimension.

    `ids` and `element_ids` default to 1, 2, 3… Few tasks need the element ids, so they may be
    given as a function that reads them.
    """

    kind = "mesh"
    site_name = "node"

    def __init__(
        self,
        points: np.ndarray,
        blocks: Sequence[Block],
        ids: np.ndarray | None = None,
        element_ids: np.ndarray | Callable[[], np.ndarray | None] | None = None,
    ) -> None:
        super().__init__(len(points), ids)
        self.dimension = points.shape[1]
        padding = ((0, 0), (0, 3 - self.dimension))
        self.points = np.pad(points, padding) if self.dimension < 3 else points
        self.blocks = blocks
        self._element_ids = element_ids

    def positions(self, sites: np.ndarray) -> np.ndarray:
        return self.points[sites]

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.array([[limit(axis) for axis in self.points.T] for limit in (np.min, np.max)])

    @property
    def measure_dimension(self) -> int:
        return max((block.dimension for block in self._cell_blocks), default=self.dimension)

    def measures_of(self, sites: np.ndarray) -> np.ndarray:
        return self._node_measures[sites]

    @cached_once
    def element_size(self) -> float:
        lengths = self.edge_lengths(self.measure_dimension)
        return float(np.median(np.concatenate(lengths or [self._particle_gaps()]))) or 1.0

    def edge_lengths(self, dimension: int) -> list[np.ndarray]:
        """For each block of this dimension, about how long the edges of each element are."""
        return [
            edge_lengths(block, cell_measures(block, self.points))
            for block in self._cell_blocks
            if block.dimension == dimension
        ]

    def to_sites(self, values: np.ndarray, how: Reduction = "mean") -> np.ndarray:
        return to_nodes(self.blocks, self.size, values, how)

    def to_elements(self, values: np.ndarray) -> np.ndarray:
        means = [super().to_elements(values)]
        for block in filter(len, self.blocks):
            sums = np.add.reduceat(values[block.nodes], block.offsets[:-1], dtype=float)
            means.append((sums.T / np.diff(block.offsets)).T)
        return np.concatenate(means)

    def only(self, elements: np.ndarray) -> Mesh:
        starts = offsets_of(np.array([len(block) for block in self.blocks]))
        masks = np.split(elements, starts[1:-1])
        blocks = [
            block if mask.all() else block.take(np.flatnonzero(mask))
            for block, mask in zip(self.blocks, masks, strict=True)
        ]
        return _Remainder(self, blocks, np.flatnonzero(elements))

    def grow(self, inside: np.ndarray, rings: int) -> np.ndarray:
        return self.patches.grow(inside, rings) if rings else inside

    def components(self, inside: np.ndarray) -> tuple[np.ndarray, int]:
        return self.patches.components(inside)

    def windows_around(self, sites: np.ndarray, halo: int) -> list[tuple[Window, np.ndarray]]:
        if self.size < _LEAST_TO_CUT or len(sites) > self.size / 2:
            return super().windows_around(sites, halo)
        inside = np.zeros(self.size, bool)
        inside[sites] = True
        kept = np.flatnonzero(self.grow(inside, halo))
        if len(kept) > self.size / 2:
            return super().windows_around(sites, halo)
        return [(Subset(_Excerpt(self, kept), kept), np.arange(len(sites)))]

    @cached_once
    def patches(self) -> Patches:
        """Which nodes neighbour each other."""
        return Patches.of(self.points[:, : self.dimension], self.blocks)

    @cached_once
    def bodies(self) -> np.ndarray:
        """For each node, the number of the connected part of the model that holds it."""
        return self.components(np.ones(self.size, bool))[0]

    @property
    def model_bounds(self) -> np.ndarray:
        """As `bounds`, but of all sections if this mesh is one."""
        return self.bounds

    @cached_once
    def block_of(self) -> np.ndarray:
        """For each node, the index of the first block that uses it, or -1."""
        owners = np.full(self.size, -1, np.int32)
        for index, block in reversed(list(enumerate(self.blocks))):
            owners[block.nodes] = index
        return owners

    @cached_once
    def _element_numbering(self) -> Numbering:
        ids = self._element_ids() if callable(self._element_ids) else self._element_ids
        if ids is None or ids.shape != (self.element_count,) or not are_distinct(ids):
            return Numbering(self.element_count)
        return Numbering(self.element_count, ids)

    @property
    def _cell_blocks(self) -> list[Block]:
        return [block for block in self.blocks if block.dimension and len(block)]

    @cached_once
    def _node_measures(self) -> np.ndarray:
        """Each cell is shared equally among its nodes.

        Shells, beams and particles among solids count as one element thick, at the nodes that no
        solid reaches.
        """
        measures = np.zeros(self.size)
        filled = [block for block in self.blocks if len(block)]
        for dimension in sorted({block.dimension for block in filled}, reverse=True):
            blocks = [block for block in filled if block.dimension == dimension]
            shares = [
                cell_measures(block, self.points) / np.diff(block.offsets)
                if dimension
                else np.ones(len(block))
                for block in blocks
            ]
            sums, _ = sum_at_nodes(blocks, self.size, np.concatenate(shares))
            if lacking := self.measure_dimension - dimension:
                sums *= self.element_size**lacking
            measures = np.where(measures > 0, measures, sums)
        return measures if filled else measures + self.element_size**self.dimension

    def _scale(self, factor: float) -> Mesh:
        points = self.points[:, : self.dimension] * factor
        return Mesh(points, self.blocks, self.ids_of(np.arange(self.size)), self._element_ids)

    def _particle_gaps(self) -> np.ndarray:
        from scipy.spatial import KDTree

        if self.size < 2:
            return np.ones(1)
        some = self.points[:: self.size // _PARTICLES_MEASURED + 1]
        return np.asarray(KDTree(self.points).query(some, 2)[0])[:, 1]


class _Remainder(Mesh):
    """All nodes of a mesh, and some of its elements."""

    def __init__(self, whole: Mesh, blocks: list[Block], elements: np.ndarray) -> None:
        super().__init__(whole.points, blocks, None, lambda: whole.element_ids_of(elements))
        self.dimension = whole.dimension
        self._numbering = whole._numbering


class _Excerpt(Mesh):
    """Some nodes of a mesh, with the neighbours that they have there."""

    def __init__(self, whole: Mesh, kept: np.ndarray) -> None:
        super().__init__(whole.points[kept, : whole.dimension], [], whole.ids_of(kept))
        self._whole = whole
        self._kept = kept

    @property
    def measure_dimension(self) -> int:
        return self._whole.measure_dimension

    def measures_of(self, sites: np.ndarray) -> np.ndarray:
        return self._whole.measures_of(self._kept[sites])

    @cached_once
    def element_size(self) -> float:
        return self._whole.element_size

    @cached_once
    def patches(self) -> Patches:
        return self._whole.patches.among(self._kept)

    def _scale(self, factor: float) -> Mesh:
        return _Excerpt(cast(Mesh, self._whole.scaled(factor)), self._kept)


@dataclass(frozen=True, eq=False)
class Subset(Window):
    """The sites `kept`, in ascending order, of a mesh."""

    kept: np.ndarray

    def on(self, geometry: Geometry) -> Window:
        assert isinstance(geometry, Mesh)
        return Subset(_Excerpt(geometry, self.kept), self.kept)

    def take(self, values: np.ndarray) -> np.ndarray:
        return values[self.kept]

    def place(self, whole: np.ndarray, core: np.ndarray) -> None:
        whole[self.kept] = core

    def local(self, sites: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.kept, sites)

    def sites(self, local: np.ndarray) -> np.ndarray:
        return self.kept[local]
