"""Connected salient sites, followed through time and ranked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from avatar.compiled import kernel
from avatar.data import Dataset, Geometry
from avatar.threads import in_order

#: Gives a step's levels (salient from 1 up) and its scores in 255ths.
Fetch = Callable[[int], tuple[np.ndarray, np.ndarray]]
MAX_REGIONS = 1000
_WINDOW_SITES = 2**23
_SIZE, _WEIGHT, _LEVEL, _GRADE, _PEAK = range(5)


@dataclass(frozen=True)
class Part:
    """One connected piece of a region at one step. `peak` is amid its top-scoring sites."""

    step: int
    size: int
    weight: float  # the sum of level × score
    level: int
    score: float
    peak: int


@dataclass(frozen=True)
class Region:
    """Parts that overlap from one step to the next, in order of time. `rank` counts from 1."""

    rank: int
    parts: tuple[Part, ...]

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
        geometry, peak = dataset.geometry(best.step), np.array([best.peak])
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


def find_regions(
    dataset: Dataset, steps: Sequence[int], fetch: Fetch, track: bool = True
) -> tuple[list[Region], int]:
    """The top `MAX_REGIONS` by their summed level × score, and how many regions there are."""
    track = track and dataset.temporal
    tables, links, count = [], [np.empty((0, 2), np.int64)], 0
    before: tuple[Geometry, np.ndarray, np.ndarray] | None = None

    def trace(step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _trace(dataset.geometry(step), *fetch(step), track)

    for step, (table, sites, owners) in zip(steps, in_order(trace, steps), strict=True):
        now = dataset.geometry(step), sites, owners + count
        if track and before:
            links.append(_overlaps(before, now))
        tables.append(np.column_stack([table, np.full(len(table), step)]))
        before, count = now, count + len(table)
    if not count:
        return [], 0
    table = np.concatenate(tables)
    region_of = _join(count, np.concatenate(links))
    weights = np.bincount(region_of, table[:, _WEIGHT])
    order = np.argsort(region_of, kind="stable")
    bounds = np.searchsorted(region_of[order], np.arange(len(weights) + 1))

    def parts(region: int) -> Iterator[Part]:
        for size, weight, level, grade, peak, step in table[
            order[bounds[region] : bounds[region + 1]]
        ].tolist():
            yield Part(step, size, weight / 255, level, grade / 255, peak)

    top = np.argsort(-weights, kind="stable")[:MAX_REGIONS]
    return [Region(rank, tuple(parts(region))) for rank, region in enumerate(top, 1)], len(weights)


def ranks_at(
    regions: Sequence[Region], step: int, geometry: Geometry, levels: np.ndarray
) -> np.ndarray:
    """For each site of one step, the rank of the one of `regions` that holds it, or 0."""
    ranks = np.zeros(geometry.size, np.min_scalar_type(max((r.rank for r in regions), default=0)))
    for region in regions:
        ranks[[part.peak for part in region.parts_at.get(step, ())]] = region.rank
    # Spread from the peaks. Through their halos, windows hand a region on to their neighbours.
    windows = geometry.windows(1, _WINDOW_SITES)
    filled, spreading = dict.fromkeys(windows, 0), True
    while spreading:
        spreading = False
        for window in windows:
            known = window.take(ranks)
            if np.count_nonzero(known) > filled[window]:
                pieces, count = window.geometry.components(window.take(levels) > 0)
                rank_of, seeds = np.zeros(count + 1, ranks.dtype), np.flatnonzero(known)
                rank_of[pieces[seeds]] = known[seeds]
                if len(windows) == 1:
                    return rank_of.take(pieces)
                inside = np.flatnonzero(rank_of[pieces])
                ranks[window.sites(inside)] = rank_of[pieces[inside]]
                filled[window], spreading = len(inside), True
    return ranks


def _trace(
    geometry: Geometry, levels: np.ndarray, grades: np.ndarray, track: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A row per connected part of one step; and, to `track`, the salient sites with their rows."""
    windows = geometry.windows(1, _WINDOW_SITES)
    tables, seams, members, count = [], [], [np.empty((2, 0), np.int64)], 0
    for window in windows:
        pieces, found = window.geometry.components(window.take(levels) > 0)
        if len(windows) > 1:
            halo = np.ones(len(pieces), bool)
            halo[window.crop(np.arange(len(pieces), dtype=np.int32))] = False
            # Sites next to the halo are in other windows' halos, which joins parts across the seam.
            seam = np.flatnonzero(_widened(halo, window.geometry) & (pieces > 0))
            seams.append(np.stack([window.sites(seam), pieces[seam] + (count - 1)]))
            pieces[halo] = 0
        table = np.zeros((found, 5), np.int64)
        _tally(pieces, np.array(window.take(levels)), np.array(window.take(grades)), table)
        table[:, _PEAK] = window.sites(table[:, _PEAK])
        if track:
            inside = np.flatnonzero(pieces > 0)
            members.append(np.stack([window.sites(inside), pieces[inside] + (count - 1)]))
        tables.append(table)
        count += found
    table, (sites, owners) = np.concatenate(tables), np.concatenate(members, axis=1)
    if not seams or not count:
        return table, sites, owners
    seam_sites, seam_owners = np.concatenate(seams, axis=1)
    _, first, same = np.unique(seam_sites, return_index=True, return_inverse=True)
    whole = _join(count, np.stack([seam_owners, seam_owners[first[same]]], axis=1))
    merged = np.zeros((whole.max() + 1, 5), np.int64)
    by_grade = np.lexsort([-table[:, _PEAK], table[:, _GRADE]])
    merged[whole[by_grade], _GRADE:] = table[by_grade, _GRADE:]
    np.add.at(merged[:, :_LEVEL], whole, table[:, :_LEVEL])
    np.maximum.at(merged[:, _LEVEL], whole, table[:, _LEVEL])
    real = merged[:, _SIZE] > 0  # a piece that lies in a halo alone is another window's
    return merged[real], sites, (np.cumsum(real) - 1)[whole[owners]]


def _widened(mask: np.ndarray, grid: Any) -> np.ndarray:
    from scipy.ndimage import maximum_filter

    return maximum_filter(mask.reshape(grid.shape), 3).ravel()


def _overlaps(
    before: tuple[Geometry, np.ndarray, np.ndarray], now: tuple[Geometry, np.ndarray, np.ndarray]
) -> np.ndarray:
    """Pairs of parts that share a site, or after remeshing a place."""
    (old, old_sites, old_owners), (new, sites, owners) = before, now
    if new is not old and len(sites) and len(old_sites):
        from scipy.spatial import KDTree

        sites = KDTree(old.positions(np.arange(old.size))).query(new.positions(sites))[1]
    owner_at = np.full(max(old.size, new.size), -1, np.int32)
    owner_at[old_sites] = old_owners
    earlier = owner_at[sites]
    keys = (earlier.astype(np.int64) << 32 | owners)[earlier >= 0]
    keys = np.unique(keys[np.diff(keys, prepend=-1) != 0])
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)


def _join(count: int, pairs: np.ndarray) -> np.ndarray:
    """Number the sets that `pairs` link, from 0."""
    from avatar.data.patches import Patches

    offsets = np.arange(0, pairs.size + 1, 2, dtype=np.uint64)
    links = Patches(count, pairs.ravel().astype(np.uint32), offsets, np.ones(len(pairs), np.uint8))
    return links.components(np.ones(count, bool))[0].astype(np.int64) - 1


@kernel
def _tally(pieces: np.ndarray, levels: np.ndarray, grades: np.ndarray, table: np.ndarray) -> None:
    ties = np.zeros(len(table), np.int64)
    for site in range(len(pieces)):
        if pieces[site]:
            row = pieces[site] - 1
            if grades[site] > table[row, _GRADE]:
                table[row, _GRADE], ties[row] = grades[site], 0
            ties[row] += grades[site] == table[row, _GRADE]
            table[row, _SIZE] += 1
            table[row, _WEIGHT] += np.int64(levels[site]) * grades[site]
            table[row, _LEVEL] = max(table[row, _LEVEL], levels[site])
    # Scores saturate, and the first of many equal sites would lie on the rim.
    for site in range(len(pieces)):
        row = pieces[site] - 1
        if row >= 0 and ties[row] > 0 and grades[site] == table[row, _GRADE]:
            table[row, _PEAK] = site
            ties[row] -= 2
