"""Connected salient sites, followed through time and ranked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from avatar.compiled import called_with, kernel
from avatar.data import Dataset, Geometry
from avatar.data.patches import linked_sets
from avatar.threads import cores, in_order

#: Gives a step's levels (salient from 1 up) and its scores in 255ths.
Fetch = Callable[[int], tuple[np.ndarray, np.ndarray]]
MAX_REGIONS = 1000
_WINDOW_SITES = 2**23
_NODES_AT_ONCE = 2**24
#: The columns of a table of parts.
_SIZE, _WEIGHT, _LEVEL, _GRADE, _PEAK = range(5)


@dataclass(frozen=True)
class Part:
    """One connected piece of a region at one step. `peak` is amid its top-scoring sites."""

    step: int
    size: int
    weight: float  # the sum of level × score; among classes, of the score
    level: int
    score: float
    peak: int


@dataclass(frozen=True)
class Region:
    """Parts that overlap from one step to the next, in order of time. `rank` counts from 1.

    Ordered levels mix within a region. Among unordered classes, a region is of one class.
    """

    rank: int
    parts: tuple[Part, ...]
    ordered: bool = True

    @cached_property
    def parts_at(self) -> dict[int, list[Part]]:
        return {step: list(parts) for step, parts in groupby(self.parts, lambda part: part.step)}

    @property
    def steps(self) -> list[int]:
        return list(self.parts_at)

    @property
    def best(self) -> Part:
        """The part to show."""
        return max(self.parts, key=lambda part: part.weight)

    @property
    def level(self) -> int:
        return max(part.level for part in self.parts)

    def size_at(self, step: int) -> int:
        return sum(part.size for part in self.parts_at.get(step, ()))

    def sites_at(self, step: int, geometry: Geometry, levels: np.ndarray) -> np.ndarray:
        """Its sites at one step, given that step's levels."""
        return np.flatnonzero(ranks_at([self], step, geometry, levels))

    def summary(self, dataset: Dataset) -> dict[str, Any]:
        """The region as users see it: steps from 1, and the file's ids."""
        best = self.best
        geometry = dataset.geometry(best.step)
        peak = np.array([best.peak])
        return {
            "rank": self.rank,
            "first_step": self.steps[0] + 1,
            "last_step": self.steps[-1] + 1,
            "step": best.step + 1,
            "size": self.size_at(best.step),
            "level": self.level,
            "score": round(best.score, 3),
            "node": int(geometry.ids_of(peak)[0]),
            "position": [float(f"{x:.6g}") for x in geometry.positions(peak)[0]],
        }


class _Traced(NamedTuple):
    """One step's connected parts: a row for each, and the ascending salient sites with theirs."""

    geometry: Geometry
    table: np.ndarray
    sites: np.ndarray
    owners: np.ndarray


def find_regions(
    dataset: Dataset, steps: Sequence[int], fetch: Fetch, track: bool = True, ordered: bool = True
) -> tuple[list[Region], int]:
    """The `MAX_REGIONS` weightiest regions, and how many regions there are."""
    track = track and dataset.temporal

    def trace(step: int) -> _Traced:
        return _trace(dataset.geometry(step), *fetch(step), track, ordered)

    tables = []
    links = [np.empty((0, 2), np.int64)]
    count = 0
    before = None
    for step, now in zip(steps, in_order(trace, steps, steps_at_once(dataset)), strict=True):
        if track and before:
            pairs = _overlaps(before, now)
            if not ordered:
                pairs = pairs[before.table[pairs[:, 0], _LEVEL] == now.table[pairs[:, 1], _LEVEL]]
            links.append(pairs + np.array([count - len(before.table), count]))
        tables.append(np.column_stack([now.table, np.full(len(now.table), step)]))
        count += len(now.table)
        before = now
    if not count:
        return [], 0
    return _ranked(np.concatenate(tables), linked_sets(count, np.concatenate(links)), ordered)


def steps_at_once(dataset: Dataset) -> int:
    """How many threads may each work out the regions of a step. A split mesh may be vast."""
    mesh = dataset.split_mesh
    return max(1, min(cores(), _NODES_AT_ONCE // mesh.size)) if mesh else cores()


def _ranked(table: np.ndarray, region_of: np.ndarray, ordered: bool) -> tuple[list[Region], int]:
    weights = np.bincount(region_of, table[:, _WEIGHT])
    order = np.argsort(region_of, kind="stable")
    bounds = np.searchsorted(region_of[order], np.arange(len(weights) + 1))
    regions = []
    for rank, region in enumerate(np.argsort(-weights, kind="stable")[:MAX_REGIONS], 1):
        rows = table[order[bounds[region] : bounds[region + 1]]].tolist()
        parts = tuple(
            Part(step, size, weight / 255, level, grade / 255, peak)
            for size, weight, level, grade, peak, step in rows
        )
        regions.append(Region(rank, parts, ordered))
    return regions, len(weights)


def ranks_at(
    regions: Sequence[Region], step: int, geometry: Geometry, levels: np.ndarray
) -> np.ndarray:
    """For each site of one step, the rank of the one of `regions` that holds it, or 0."""
    last_rank = max((region.rank for region in regions), default=0)
    ranks = np.zeros(geometry.size, np.min_scalar_type(last_rank))
    for region in regions:
        ranks[[part.peak for part in region.parts_at.get(step, ())]] = region.rank
    # Spread from the peaks. Through their halos, windows hand a region on to their neighbours.
    windows = geometry.windows(1, _WINDOW_SITES)
    filled = dict.fromkeys(windows, 0)
    spreading = True
    while spreading:
        spreading = False
        for window in windows:
            known = window.take(ranks)
            if np.count_nonzero(known) <= filled[window]:
                continue
            nodes, parts, count = _parts(window.geometry, window.take(levels), regions[0].ordered)
            seeds = known[nodes]
            rank_of = np.zeros(count, ranks.dtype)
            rank_of[parts[seeds > 0]] = seeds[seeds > 0]
            ranks[window.sites(nodes)] = rank_of[parts]
            filled[window] = int(np.count_nonzero(window.take(ranks)))
            spreading = len(windows) > 1
    return ranks


def pieces_of(geometry: Geometry, levels: np.ndarray, ordered: bool) -> tuple[np.ndarray, int]:
    """Number the connected salient parts from 1, with 0 elsewhere; and count them."""
    sites, parts, count = _parts(geometry, levels, ordered)
    pieces = np.zeros(geometry.size, np.int32)
    pieces[sites] = parts + 1
    return pieces, count


def _parts(
    geometry: Geometry, levels: np.ndarray, ordered: bool
) -> tuple[np.ndarray, np.ndarray, int]:
    """The salient sites, the connected part of each from 0, and how many parts there are."""
    is_salient = levels > 0
    sites = np.flatnonzero(is_salient)
    if ordered:
        numbers, count = geometry.components_within(is_salient)
        return sites, numbers - 1, count
    classes = levels[sites]
    parts = np.empty(len(sites), np.int32)
    count = 0
    for level in np.flatnonzero(np.bincount(classes)).tolist():
        numbers, found = geometry.components_within(levels == level)
        parts[classes == level] = numbers + (count - 1)
        count += found
    return sites, parts, count


def _trace(
    geometry: Geometry, levels: np.ndarray, grades: np.ndarray, track: bool, ordered: bool
) -> _Traced:
    """The salient sites are listed only to `track` them."""
    windows = geometry.windows(1, _WINDOW_SITES)
    tables = [np.empty((0, 5), np.int64)]
    seams = []
    sites = [np.empty(0, np.int64)]
    owners = [np.empty(0, np.int32)]
    count = 0
    for window in windows:
        window_levels = window.take(levels)
        nodes, parts, found = _parts(window.geometry, window_levels, ordered)
        if len(windows) > 1:
            halo = np.ones(len(window_levels), bool)
            halo[window.crop(np.arange(len(halo), dtype=np.int32))] = False
            # Sites next to the halo are in other windows' halos, which joins parts across the seam.
            on_seam = window.geometry.grow(halo, 1)[nodes]
            seams.append(np.stack([window.sites(nodes[on_seam]), parts[on_seam] + count]))
            in_core = ~halo[nodes]
            nodes = nodes[in_core]
            parts = parts[in_core]
        table = np.zeros((found, 5), np.int64)
        if len(nodes):
            ties = np.zeros(found, np.int64)
            _tally(parts, window_levels[nodes], window.take(grades)[nodes], ordered, table, ties)
            table[:, _PEAK] = window.sites(nodes[table[:, _PEAK]])
        if track:
            sites.append(window.sites(nodes))
            owners.append(parts + count)
        tables.append(table)
        count += found
    traced = _Traced(
        geometry, np.concatenate(tables), np.concatenate(sites), np.concatenate(owners)
    )
    return _stitch(traced, np.concatenate(seams, axis=1)) if seams and count else traced


def _stitch(traced: _Traced, seams: np.ndarray) -> _Traced:
    """Merge the parts that several windows hold. `seams` has a row of sites and one of parts."""
    table = traced.table
    seam_sites, seam_owners = seams
    _, first, same = np.unique(seam_sites, return_index=True, return_inverse=True)
    whole = linked_sets(len(table), np.stack([seam_owners, seam_owners[first[same]]], axis=1))
    merged = np.zeros((whole.max() + 1, 5), np.int64)
    by_grade = np.lexsort([-table[:, _PEAK], table[:, _GRADE]])
    merged[whole[by_grade], _GRADE:] = table[by_grade, _GRADE:]
    np.add.at(merged[:, :_LEVEL], whole, table[:, :_LEVEL])
    np.maximum.at(merged[:, _LEVEL], whole, table[:, _LEVEL])
    real = merged[:, _SIZE] > 0  # a piece that lies in a halo alone is another window's
    order = np.argsort(traced.sites, kind="stable")
    owners = (np.cumsum(real) - 1)[whole[traced.owners[order]]]
    return _Traced(traced.geometry, merged[real], traced.sites[order], owners)


def _overlaps(before: _Traced, now: _Traced) -> np.ndarray:
    """Pairs of parts that share a site, or after remeshing a place."""
    if not (len(before.sites) and len(now.sites)):
        return np.empty((0, 2), np.int64)
    old = before.geometry
    if now.geometry is old:
        earlier = before.owners[np.isin(before.sites, now.sites, kind="table")]
        later = now.owners[np.isin(now.sites, before.sites, kind="table")]
    else:
        from scipy.spatial import KDTree

        tree = KDTree(old.positions(np.arange(old.size)))
        _, nearest = tree.query(now.geometry.positions(now.sites))
        is_shared = np.isin(nearest, before.sites)
        earlier = before.owners[before.sites.searchsorted(nearest[is_shared])]
        later = now.owners[is_shared]
    keys = earlier.astype(np.int64) << 32 | later
    keys = np.unique(keys[np.diff(keys, prepend=-1) != 0])
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)


@called_with("i4[::1], i1[::1], u1[::1], b1, i8[:, ::1], i8[::1]")
@kernel
def _tally(
    parts: np.ndarray,
    levels: np.ndarray,
    grades: np.ndarray,
    ordered: bool,
    table: np.ndarray,
    ties: np.ndarray,
) -> None:
    """Fill `table`. It starts as zeros, as does `ties`, which counts each part's top sites."""
    for site in range(len(parts)):
        row = parts[site]
        if grades[site] > table[row, _GRADE]:
            table[row, _GRADE] = grades[site]
            ties[row] = 0
        ties[row] += grades[site] == table[row, _GRADE]
        table[row, _SIZE] += 1
        table[row, _WEIGHT] += np.int64(levels[site] if ordered else 1) * grades[site]
        table[row, _LEVEL] = max(table[row, _LEVEL], levels[site])
    # Scores saturate, and the first of many equal sites would lie on the rim.
    for site in range(len(parts)):
        row = parts[site]
        if ties[row] > 0 and grades[site] == table[row, _GRADE]:
            table[row, _PEAK] = site
            ties[row] -= 2
