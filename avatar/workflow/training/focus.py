"""Features cost by the area that they are computed on, so large data is sampled in some cells."""

import threading
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from avatar.data import Geometry

#: Below this many sites × steps, computing features everywhere takes only a second or two.
_FOCUS_FROM = 6_000_000
#: Enough cells to hold many parts of an event, each large against its halo.
_MESH_CELLS = 64
_MESH_CELL_SITES = 2_000
_GRID_CELLS = 12
_PLACED_AT_ONCE = 2**20

_cells: WeakKeyDictionary[Geometry, np.ndarray] = WeakKeyDictionary()
_placing = threading.Lock()


class Focus(NamedTuple):
    """The sites to sample from, ascending, and how many sites each stands for."""

    sites: np.ndarray
    weights: np.ndarray


def focus_of(geometry: Geometry, salient: np.ndarray, step_count: int) -> Focus:
    """For one of so many steps, with this mask of salient paint, which draws the choice to it."""
    tiles = geometry.windows(0)
    is_large_mesh = geometry.kind == "mesh" and geometry.size > 2 * _MESH_CELLS * _MESH_CELL_SITES
    if geometry.size * step_count < _FOCUS_FROM or not (is_large_mesh or len(tiles) > _GRID_CELLS):
        return Focus(np.arange(geometry.size), np.ones(geometry.size, np.float32))
    if is_large_mesh:
        cell_of = _cells_of(geometry)
        paint = np.bincount(cell_of[salient], minlength=geometry.size // _MESH_CELL_SITES)
        weights = _choose(paint, _MESH_CELLS)
        sites = np.flatnonzero((weights > 0)[cell_of])
        return Focus(sites, weights[cell_of[sites]])
    weights = _choose(np.array([tile.take(salient).sum() for tile in tiles]), _GRID_CELLS)
    chosen = (tiles[number] for number in np.flatnonzero(weights))
    cells = [tile.sites(np.arange(tile.geometry.size)) for tile in chosen]
    sites = np.concatenate(cells)
    order = np.argsort(sites)
    return Focus(sites[order], np.repeat(weights[weights > 0], list(map(len, cells)))[order])


def _choose(paint: np.ndarray, most: int) -> np.ndarray:
    """How many cells each stands for, or 0: half are chosen for their paint, and half evenly.

    This is priority sampling (Duffield, Lund and Thorup). A cell has the same luck at every step,
    so steps choose alike, and share their windows.
    """
    interest = 1 / len(paint) + paint / max(paint.sum(), 1)
    priorities = interest / (1 - np.random.default_rng(0).random(len(paint)))
    bar = np.sort(priorities)[-1 - (most if paint.any() else most // 2)]
    return np.where(priorities > bar, np.maximum(1, bar / interest), 0).astype(np.float32)


def _cells_of(mesh: Geometry) -> np.ndarray:
    """For each node, the nearest of some that are drawn at random: a Voronoi cell.

    It takes only some positions at a time, and is the same however the mesh is split.
    """
    from scipy.spatial import KDTree

    with _placing:
        if mesh not in _cells:
            count = mesh.size // _MESH_CELL_SITES
            seeds = KDTree(mesh.positions(np.random.default_rng(0).integers(mesh.size, size=count)))
            cell_of = np.empty(mesh.size, np.min_scalar_type(count))
            for start in range(0, mesh.size, _PLACED_AT_ONCE):
                sites = np.arange(start, min(start + _PLACED_AT_ONCE, mesh.size))
                cell_of[sites] = seeds.query(mesh.positions(sites), workers=-1)[1]
            _cells[mesh] = cell_of
        return _cells[mesh]
