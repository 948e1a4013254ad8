"""Drawing a bounded, weighted sample of rows from labelled data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from avatar.data import Dataset, Geometry, Mesh, Window
from avatar.labels import DONT_KNOW, UNPAINTED, Labels
from avatar.learning.sample import bisect, thin
from avatar.threads import in_order

#: Rows over all steps of all datasets. Beyond this the rules no longer improve.
MAX_ROWS = 240_000
_STEP_ROWS, _BACKGROUND_ROWS, _BLOCKS = 60_000, 6_000, 16
#: Past this many sites × steps, sample from some compact cells only: features cost by the area.
_FOCUS_FROM, _MESH_CELLS, _MESH_CELL_SITES, _GRID_CELLS = 6_000_000, 64, 2_000, 12


@dataclass(frozen=True)
class Picks:
    """The sampled sites of one step, ascending, with all that a row needs but its features."""

    sites: np.ndarray
    levels: np.ndarray
    weights: np.ndarray
    strokes: np.ndarray
    counts: np.ndarray  # painted sites per level, over the whole step
    rows: int  # sites of the whole step that have a level or count as low


def step_budget(step_count: int) -> int:
    return max(min(_STEP_ROWS, MAX_ROWS // step_count), 50)


def pick(
    labels: Labels, steps: Sequence[int], budget: int, workers: int | None
) -> dict[int, Picks]:
    """Sample each step, with at most about `budget` rows from each."""
    if not steps:
        return {}
    geometry = labels.dataset.geometry
    alike = all(geometry(step) is geometry(steps[0]) for step in steps)
    shared = _focus(labels, steps) if alike else None

    def one(step: int) -> Picks:
        return _pick(labels, step, shared or _focus(labels, [step]), budget)

    return dict(zip(steps, in_order(one, steps, workers), strict=True))


def _focus(labels: Labels, steps: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The sites to sample from, ascending, and how many sites each stands for."""
    geometry = labels.dataset.geometry(steps[0])
    tiles = geometry.windows(0)
    large = (
        geometry.size > 2 * _MESH_CELLS * _MESH_CELL_SITES
        if isinstance(geometry, Mesh)
        else len(tiles) > _GRID_CELLS
    )
    if not large or geometry.size * len(steps) < _FOCUS_FROM:
        return np.arange(geometry.size), np.ones(geometry.size, np.float32)
    salient = np.zeros(geometry.size, np.uint8)
    for step in steps[:: len(steps) // 8 + 1]:
        salient += labels.painted(step) > 0
    rng = np.random.default_rng(0)

    def choose(paint: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        return thin(np.ones(len(paint)), 1 / len(paint) + paint / max(paint.sum(), 1), most, rng)

    if isinstance(geometry, Mesh):
        cell_of = bisect(geometry.points.T, geometry.size // _MESH_CELL_SITES)
        chosen, weights = choose(np.bincount(cell_of, salient), _MESH_CELLS)
        cells = [np.flatnonzero(cell_of == cell) for cell in chosen]
    else:
        chosen, weights = choose(
            np.array([tile.take(salient).sum() for tile in tiles]), _GRID_CELLS
        )
        cells = [tiles[tile].sites(np.arange(tiles[tile].geometry.size)) for tile in chosen]
    sites = np.concatenate(cells)
    order = np.argsort(sites)
    return sites[order], np.repeat(weights.astype(np.float32), list(map(len, cells)))[order]


def _pick(labels: Labels, step: int, focus: tuple[np.ndarray, np.ndarray], budget: int) -> Picks:
    """Stratified by level: a rare level is taken whole, and a common one is thinned."""
    geometry, painted = labels.dataset.geometry(step), labels.painted(step)
    strata, near = painted.copy(), len(labels.levels)
    if geometry.size > budget and isinstance(geometry, Mesh):
        # Unpainted sites beside salient ones are the hard cases: a stratum of their own.
        strata[geometry.patches.grow(painted > 0, 2) & (painted == UNPAINTED)] = near
    kinds = np.arange(UNPAINTED, near + 1, dtype=np.int8)
    sizes = np.array([np.count_nonzero(strata == kind) for kind in kinds])
    shares = _share(
        np.where(kinds == DONT_KNOW, np.minimum(sizes, _BACKGROUND_ROWS), sizes), budget
    )
    focused, found = strata[focus[0]], [(np.empty(0, np.int64), np.empty(0, np.float32))]
    for kind, size, share in zip(
        kinds[sizes > 0], sizes[sizes > 0], shares[sizes > 0], strict=True
    ):
        inside = np.flatnonzero(focused == kind)
        sites, weights = focus[0][inside], focus[1][inside]
        if size <= share or not len(sites):
            sites, weights = np.flatnonzero(strata == kind), np.ones(size, np.float32)
        if len(sites) > share:
            drawn = _lottery(sites, step) < share / len(sites)
            sites, weights = sites[drawn], weights[drawn]
        found.append((sites, weights * np.float32(size / max(weights.sum(), 1e-9))))
    sites, weights = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(sites)
    order = order[_valid(labels.dataset, step, sites[order])]
    sites, weights = sites[order], weights[order]
    rows = int(geometry.size - sizes[kinds == DONT_KNOW][0])
    return Picks(
        sites, painted[sites], weights, _strokes(geometry, painted, sites), sizes[2:-1], rows
    )


def _strokes(geometry: Geometry, painted: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Number the connected painted regions. Other sites go by blocks of space."""
    if not geometry.dimension or not len(sites):
        return np.arange(len(sites))
    strokes, first = bisect(geometry.positions(sites).T, _BLOCKS), _BLOCKS
    for window, members in _windows(geometry, sites):
        levels, local = window.take(painted), window.local(sites[members])
        for inside in (levels == 0, levels > 0):
            if inside.any():
                pieces, count = window.geometry.components(inside)
                strokes[members] = np.where(inside[local], pieces[local] + first, strokes[members])
                first += count + 1
    return np.unique(strokes, return_inverse=True)[1]


def _valid(dataset: Dataset, step: int, sites: np.ndarray) -> np.ndarray:
    valid, geometry = np.ones(len(sites), bool), dataset.geometry(step)
    for window, members in _windows(geometry, sites):
        if (mask := dataset.valid(step, window)) is not None:
            valid[members] = mask[window.local(sites[members])]
    return valid


def _windows(geometry: Geometry, sites: np.ndarray) -> list[tuple[Window, np.ndarray]]:
    """The whole step, unless it is a grid so large that it comes in tiles."""
    if len(sites) and len(geometry.windows(0)) > 1:
        return geometry.windows_around(sites, 0)
    return [(Window(geometry), np.arange(len(sites)))]


def _lottery(sites: np.ndarray, salt: int) -> np.ndarray:
    """A fixed number in [0, 1) per site, so that a new stroke barely changes the sample."""
    mixed = (sites.astype(np.uint64) + np.uint64(salt * 2654435761 + 1)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed >> np.uint64(40)).astype(np.float32) / np.float32(2**24)


def _share(sizes: np.ndarray, budget: int) -> np.ndarray:
    """Split a budget evenly among strata, passing on what the small ones cannot use."""
    shares = np.zeros(len(sizes))
    for left, stratum in zip(range(len(sizes), 0, -1), np.argsort(sizes), strict=True):
        shares[stratum] = min(sizes[stratum], (budget - shares.sum()) / left)
    return shares
