"""Features cost by the area that they are computed on, so large data is sampled in some cells."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from avatar.data import Geometry
from avatar.labels import Labels
from avatar.learning.sample import thin

#: Below this many sites × steps, computing features everywhere takes only a second or two.
_FOCUS_FROM = 6_000_000
#: Enough cells to hold many parts of an event, each large against its halo.
_MESH_CELLS = 64
_MESH_CELL_SITES = 2_000
_GRID_CELLS = 12
#: So many painted steps tell where the paint is.
_CONSULTED_STEPS = 8
_PLACED_AT_ONCE = 2**20

# The viewer samples again after every stroke.
_cells: WeakKeyDictionary[Geometry, np.ndarray] = WeakKeyDictionary()


class Focus(NamedTuple):
    """The sites to sample from, ascending, and how many sites each stands for."""

    sites: np.ndarray
    weights: np.ndarray


def focus_of(labels: Labels, steps: Sequence[int]) -> Focus:
    """For some steps that share a geometry. Cells with salient paint are the likelier chosen."""
    geometry = labels.dataset.geometry(steps[0])
    tiles = geometry.windows(0)
    is_large_mesh = geometry.kind == "mesh" and geometry.size > 2 * _MESH_CELLS * _MESH_CELL_SITES
    if geometry.size * len(steps) < _FOCUS_FROM or not (is_large_mesh or len(tiles) > _GRID_CELLS):
        return Focus(np.arange(geometry.size), np.ones(geometry.size, np.float32))
    salient = np.zeros(geometry.size, np.uint8)
    for step in steps[:: len(steps) // _CONSULTED_STEPS + 1]:
        salient += labels.painted(step) > 0
    if is_large_mesh:
        if geometry not in _cells:
            _cells[geometry] = _cells_of(geometry)
        cell_of = _cells[geometry]
        paint = np.bincount(cell_of[salient > 0], salient[salient > 0], int(cell_of.max()) + 1)
        chosen, weights = _choose(paint, _MESH_CELLS)
        cells = [np.flatnonzero(cell_of == cell) for cell in chosen.tolist()]
    else:
        paint = np.array([tile.take(salient).sum() for tile in tiles])
        chosen, weights = _choose(paint, _GRID_CELLS)
        cells = [tiles[tile].sites(np.arange(tiles[tile].geometry.size)) for tile in chosen]
    sites = np.concatenate(cells)
    order = np.argsort(sites)
    return Focus(sites[order], np.repeat(weights.astype(np.float32), list(map(len, cells)))[order])


def _choose(paint: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    interest = 1 / len(paint) + paint / max(paint.sum(), 1)
    return thin(np.ones(len(paint)), interest, most, np.random.default_rng(0))


def _cells_of(mesh: Geometry) -> np.ndarray:
    """For each node, the nearest of some that are drawn at random: a Voronoi cell.

    It takes only some positions at a time, and is the same however the mesh is split.
    """
    from scipy.spatial import KDTree

    count = mesh.size // _MESH_CELL_SITES
    drawn = np.random.default_rng(0).integers(mesh.size, size=count)
    seeds = KDTree(mesh.positions(drawn))
    cell_of = np.empty(mesh.size, np.min_scalar_type(count))
    for start in range(0, mesh.size, _PLACED_AT_ONCE):
        sites = np.arange(start, min(start + _PLACED_AT_ONCE, mesh.size))
        cell_of[sites] = seeds.query(mesh.positions(sites), workers=-1)[1]
    return cell_of
