"""What every geometry answers. The base class is that of a table, whose rows have no neighbours."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from avatar.data.cells import Block
from avatar.data.numbering import Numbering

#: How a site's value follows from those of the elements that meet there.
Reduction = Literal["mean", "max", "min"]


class Geometry:
    """The sites of one step. Code passes *sites* (indices from 0); users see *ids*.

    Elements are indexed from 0 too, block after block, and also have ids.
    """

    kind = "table"
    site_name = "row"
    dimension = 0
    #: A grid's lengths, slowest axis first. Empty where the sites lie on no grid.
    shape: tuple[int, ...] = ()
    #: A mesh's cells.
    blocks: Sequence[Block] = ()

    def __init__(self, size: int, ids: np.ndarray | None = None) -> None:
        self.size = size
        self._numbering = Numbering(size, ids)
        self._scalings: dict[float, Geometry] = {}

    def ids_of(self, sites: np.ndarray) -> np.ndarray:
        return self._numbering.ids_of(sites)

    @property
    def is_numbered_in_order(self) -> bool:
        """Whether the ids are 1, 2, 3…"""
        return self._numbering.is_plain

    def sites_of(self, ids: np.ndarray) -> np.ndarray:
        """The site of each id, or -1 where there is none."""
        return self._numbering.find(ids)

    def sites_between(self, low: int, high: int) -> np.ndarray:
        """The sites whose ids lie from `low` to `high`, both included."""
        return self._numbering.between(low, high)

    def indices_of(self, sites: np.ndarray) -> np.ndarray:
        """On a grid, a row of x, y and perhaps z per site, from 0. Elsewhere, empty rows."""
        if not self.shape:
            return np.zeros((len(sites), 0), np.int64)
        return np.stack(np.unravel_index(sites, self.shape)[::-1], axis=1)

    def sites_at(self, indices: np.ndarray) -> np.ndarray:
        """The inverse of `indices_of`, with -1 where there is no such site."""
        if not self.shape:
            return np.full(len(indices), -1)
        axes = np.asarray(indices, np.int64)[:, ::-1]
        inside = ((axes >= 0) & (axes < self.shape)).all(axis=1)
        return np.where(inside, np.ravel_multi_index(tuple(axes.T), self.shape, "clip"), -1)

    def positions(self, sites: np.ndarray) -> np.ndarray:
        """Undeformed x, y, z: one row per site."""
        return np.zeros((len(sites), 3))

    @property
    def bounds(self) -> np.ndarray:
        """The least and the greatest x, y, z, as two rows."""
        return np.sort(self.positions(np.array([0, self.size - 1])), axis=0)

    @property
    def measure_dimension(self) -> int:
        """What `measures_of` gives: 1 for lengths, 2 for areas, 3 for volumes, 0 for a count."""
        return self.dimension

    def measures_of(self, sites: np.ndarray) -> np.ndarray:
        """The undeformed length, area or volume that each site stands for."""
        return np.ones(len(sites))

    @property
    def total_measure(self) -> float:
        return float(self.measures_of(np.arange(self.size)).sum())

    @property
    def element_size(self) -> float:
        """The typical length of an element's edge, or of the gap between sites."""
        return 1.0

    def scaled(self, factor: float) -> Geometry:
        """The same in another unit of length. One factor always gives the same object."""
        if factor == 1:
            return self
        return self._scalings.get(factor) or self._scalings.setdefault(factor, self._scale(factor))

    def _scale(self, factor: float) -> Geometry:
        return self

    def block_sets(self) -> tuple[np.ndarray, list[list[str]]]:
        """Per site, an index into the lists of block names: a node on an interface has several."""
        index = np.zeros(self.size, np.uint8)
        sets: list[list[str]] = [[]]
        numbers: dict[frozenset[str], int] = {}
        for _, name, sites in self._sites_by_block():
            before = index[sites]
            after = np.arange(len(sets), dtype=np.int32)
            for old in np.flatnonzero(np.bincount(before)):
                if name not in sets[old]:
                    grown = [*sets[old], name]
                    after[old] = numbers.setdefault(frozenset(grown), len(sets))
                    if after[old] == len(sets):
                        sets.append(grown)
            index = index.astype(np.min_scalar_type(len(sets) - 1), copy=False)
            index[sites] = after[before]
        return index, sets

    def blocks_touching(self, inside: np.ndarray) -> set[int]:
        """The indices of the blocks that have a site in the mask."""
        return {index for index, _, sites in self._sites_by_block() if inside[sites].any()}

    def _sites_by_block(self) -> Iterable[tuple[int, str, np.ndarray]]:
        """The index and name of each block in turn with its sites, which may come in lots."""
        return ((index, block.name, block.nodes) for index, block in enumerate(self.blocks))

    @property
    def block_names(self) -> list[str]:
        return [block.name for block in self.blocks]

    @property
    def block_sizes(self) -> list[int]:
        """How many elements each block has."""
        return list(map(len, self.blocks))

    @property
    def element_count(self) -> int:
        return sum(self.block_sizes)

    @property
    def _element_numbering(self) -> Numbering:
        return Numbering(self.element_count)

    def element_ids_of(self, elements: np.ndarray) -> np.ndarray:
        return self._element_numbering.ids_of(elements)

    def elements_of(self, ids: np.ndarray) -> np.ndarray:
        """The element of each id, or -1 where there is none."""
        return self._element_numbering.find(ids)

    def to_sites(self, values: np.ndarray, how: Reduction = "mean") -> np.ndarray:
        """From a value per element, one per site. NaN is left out, and results if all are NaN."""
        return np.full(self.size, np.nan, np.float32)

    def to_elements(self, values: np.ndarray) -> np.ndarray:
        """From a value, or a row of values, per site: the mean over each element's sites."""
        return np.zeros((0, *values.shape[1:]))

    def touched_by(self, elements: np.ndarray) -> np.ndarray:
        """The mask of the sites of some elements, which are given as a mask or as indices."""
        chosen = np.full(self.element_count, np.nan)
        chosen[elements] = 1
        return ~np.isnan(self.to_sites(chosen))

    def only(self, elements: np.ndarray) -> Geometry:
        """The same sites, joined only by the elements in this mask, if that can be expressed."""
        return self

    def grow(self, inside: np.ndarray, rings: int) -> np.ndarray:
        """Widen a mask of sites by rings of neighbours."""
        return inside

    def components(self, inside: np.ndarray) -> tuple[np.ndarray, int]:
        """Number the connected parts of a mask from 1, with 0 outside it; and count them."""
        return (np.cumsum(inside) * inside).astype(np.int32), int(inside.sum())

    def components_within(self, inside: np.ndarray) -> tuple[np.ndarray, int]:
        """As `components`, with a number for just the sites in the mask."""
        numbers, count = self.components(inside)
        return numbers[inside], count

    def windows(self, halo: int, most: int = 2**20) -> list[Window]:
        """Cover the sites with windows of about `most` sites, if this geometry can be tiled."""
        return [Window(self)]

    def windows_around(self, sites: np.ndarray, halo: int) -> list[tuple[Window, np.ndarray]]:
        """Cheap windows for computing features at `sites`, each with its indices into `sites`."""
        return [(Window(self), np.arange(len(sites)))]

    def tiles_holding(self, sites: np.ndarray) -> list[tuple[Window, np.ndarray]]:
        """As `windows_around`, but the whole step unless it is so large that it comes in tiles."""
        if len(sites) and len(self.windows(0)) > 1:
            return self.windows_around(sites, 0)
        return [(Window(self), np.arange(len(sites)))]


@dataclass(frozen=True, eq=False)
class Window:
    """Part of a step: a core, and a halo that lets features see past it. Here, the whole step."""

    geometry: Geometry

    def on(self, geometry: Geometry) -> Window:
        """The same window of another geometry that has the same sites."""
        return replace(self, geometry=geometry)

    def take(self, values: np.ndarray) -> np.ndarray:
        """Cut this window, halo included, out of the values of the whole step."""
        return values

    def crop(self, values: np.ndarray) -> np.ndarray:
        """Drop the halo from this window's values."""
        return values

    def place(self, whole: np.ndarray, core: np.ndarray) -> None:
        """Write cropped values into the array of the whole step."""
        whole[:] = core

    def local(self, sites: np.ndarray) -> np.ndarray:
        """Where sites of the whole step lie in this window."""
        return sites

    def sites(self, local: np.ndarray) -> np.ndarray:
        """The inverse of `local`."""
        return local
