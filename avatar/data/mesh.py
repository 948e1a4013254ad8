"""The geometry of finite-element meshes and particles."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from avatar.data.geometry import Geometry, Window

if TYPE_CHECKING:
    from avatar.data.patches import Patches


@dataclass(frozen=True, eq=False)
class Block:
    """Cells of one VTK type, in VTK's node order. Blocks may share a name.

    Cell `c` has the sites `nodes[offsets[c]:offsets[c + 1]]`. Spare nodes may follow VTK's own
    (as in HEX9). Polyhedra also have `faces`: per cell, the number of faces and then each face as
    its length and its sites.
    """

    name: str
    cell_type: int
    dimension: int
    nodes: np.ndarray
    offsets: np.ndarray
    faces: list[np.ndarray] | None = None

    @classmethod
    def uniform(cls, name: str, cell_type: int, dimension: int, cells: np.ndarray) -> "Block":
        """From one row of sites per cell."""
        offsets = np.arange(len(cells) + 1) * cells.shape[1]
        return cls(name, cell_type, dimension, cells.ravel(), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1


class Mesh(Geometry):
    """Nodes in file order. `points` has one column per dimension; `ids` default to 1, 2, 3…"""

    kind = "mesh"
    site_name = "node"

    def __init__(
        self, points: np.ndarray, blocks: list[Block], ids: np.ndarray | None = None
    ) -> None:
        super().__init__(len(points))
        self.dimension = points.shape[1]
        self.points = (
            np.pad(points, ((0, 0), (0, 3 - self.dimension))) if self.dimension < 3 else points
        )
        self.blocks = blocks
        self._ids = None if ids is None else np.asarray(ids, np.int64)

    def ids_of(self, sites: np.ndarray) -> np.ndarray:
        return super().ids_of(sites) if self._ids is None else self._ids[sites]

    def sites_of(self, ids: np.ndarray) -> np.ndarray:
        if self._ids is None or not self.size:
            return super().sites_of(ids)
        order, ascending = self._id_index
        sites = order[np.minimum(np.searchsorted(ascending, ids), self.size - 1)]
        return np.where(self._ids[sites] == ids, sites, -1)

    def positions(self, sites: np.ndarray) -> np.ndarray:
        return self.points[sites]

    def components(self, inside: np.ndarray) -> tuple[np.ndarray, int]:
        return self.patches.components(inside)

    def windows_around(self, sites: np.ndarray, halo: int) -> list[tuple[Window, np.ndarray]]:
        if self.size < 50_000 or len(sites) > self.size / 2:
            return super().windows_around(sites, halo)
        inside = np.zeros(self.size, bool)
        inside[sites] = True
        kept = np.flatnonzero(self.patches.grow(inside, halo) if halo else inside)
        if len(kept) > self.size / 2:
            return super().windows_around(sites, halo)
        return [(Subset(_Excerpt(self, kept), kept), np.arange(len(sites)))]

    @cached_property
    def patches(self) -> "Patches":
        """Which nodes neighbour each other."""
        from avatar.data.patches import Patches

        return Patches.of(self)

    @cached_property
    def block_of(self) -> np.ndarray:
        """For each node, the index of the first block that uses it, or -1."""
        owners = np.full(self.size, -1, np.int32)
        for index, block in reversed(list(enumerate(self.blocks))):
            owners[block.nodes] = index
        return owners

    @cached_property
    def _id_index(self) -> tuple[np.ndarray, np.ndarray]:
        ids = self.ids_of(np.arange(self.size))
        order = np.argsort(ids, kind="stable")
        return order, ids[order]


class _Excerpt(Mesh):
    """Some nodes of a mesh, with the neighbours that they have there."""

    def __init__(self, whole: Mesh, kept: np.ndarray) -> None:
        super().__init__(whole.points[kept, : whole.dimension], [], whole.ids_of(kept))
        self._whole, self._kept = whole, kept

    @cached_property
    def patches(self) -> "Patches":
        return self._whole.patches.among(self._kept)


@dataclass(frozen=True, eq=False)
class Subset(Window):
    """The sites `kept`, in ascending order, of a mesh."""

    kept: np.ndarray

    def take(self, values: np.ndarray) -> np.ndarray:
        return values[self.kept]

    def place(self, whole: np.ndarray, core: np.ndarray) -> None:
        whole[self.kept] = core

    def local(self, sites: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.kept, sites)

    def sites(self, local: np.ndarray) -> np.ndarray:
        return self.kept[local]
