"""Drawing a bounded, weighted sample of sites from labelled data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from avatar.data import Geometry
from avatar.labels import DONT_KNOW, UNPAINTED, Labels
from avatar.learning.sample import BLOCKS, Sample, SampledStroke, Way, bisect
from avatar.threads import in_order
from avatar.workflow.training.focus import Focus, focus_of

#: Rows over all steps of all datasets. Beyond this the rules no longer improve.
MAX_ROWS = 240_000
_MOST_STEP_ROWS = 60_000
_LEAST_STEP_ROWS = 50
#: Of a step's sites without a label. They only show what the data is like.
_UNLABELLED_ROWS = 3_000
#: Of the connected parts of one import at one level and step, so many stand for it as strokes.
_IMPORT_PARTS = 16
_WAYS = {
    **dict.fromkeys(["accept", "reject"], Way.JUDGED),
    **dict.fromkeys(["import", "selection", "mask", "variable", "condition"], Way.IMPORTED),
}


@dataclass(frozen=True)
class Picks:
    """The sampled sites of one step, ascending, as a sample that still lacks its features."""

    sites: np.ndarray
    sample: Sample
    counts: np.ndarray  # painted sites per level, over the whole step
    rows: int  # sites of the whole step that have a level or count as low


def step_budget(step_count: int) -> int:
    return max(min(_MOST_STEP_ROWS, MAX_ROWS // step_count), _LEAST_STEP_ROWS)


def pick(
    labels: Labels, steps: Sequence[int], budget: int, workers: int | None
) -> dict[int, Picks]:
    """Sample each step, with at most about `budget` rows from each."""
    geometry = labels.dataset.geometry
    browsed = set(labels.steps)

    def pick_step(step: int) -> Picks:
        painted = labels.painted(step)
        if step not in browsed:
            painted[:] = DONT_KNOW
        focus = focus_of(geometry(step), painted > 0, len(steps))
        sites, weights = _draw_sites(geometry(step), painted, focus, budget, step)
        is_valid = labels.dataset.valid_at(step, sites)
        sample = _describe(labels, step, painted, sites[is_valid], weights[is_valid])
        counts = np.array([np.count_nonzero(painted == n) for n in range(len(labels.levels))])
        rows = int(np.count_nonzero(painted != DONT_KNOW))
        return Picks(sites[is_valid], sample, counts, rows)

    return dict(zip(steps, in_order(pick_step, steps, workers), strict=True))


def _draw_sites(
    geometry: Geometry,
    painted: np.ndarray,
    focus: Focus,
    budget: int,
    step: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Ascending sites with their weights. A rare level is taken whole, and a common one thinned."""
    strata = painted.copy()
    if geometry.size > budget and geometry.kind == "mesh":
        # Unpainted sites beside salient ones are the hard cases: a stratum of their own.
        strata[geometry.grow(painted > 0, 2) & (painted == UNPAINTED)] = UNPAINTED - 1
    kinds = np.arange(strata.min(initial=0), strata.max(initial=0) + 1, dtype=np.int8)
    sizes = np.array([np.count_nonzero(strata == kind) for kind in kinds])
    wishes = np.where(kinds == DONT_KNOW, np.minimum(sizes, _UNLABELLED_ROWS), sizes)
    focus_strata = strata[focus.sites]
    found = []
    for kind, size, share in zip(kinds, sizes, _share(wishes, budget), strict=True):
        sites = focus.sites[focus_strata == kind]
        weights = focus.weights[focus_strata == kind]
        if size <= share or not len(sites):
            sites = np.flatnonzero(strata == kind)
            weights = np.ones(size, np.float32)
        drawn = _lottery(sites, step) * len(sites) < share
        found.append((sites[drawn], weights[drawn] * float(size / max(weights[drawn].sum(), 1))))
    sites, weights = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(sites)
    return sites[order], weights[order]


def _describe(
    labels: Labels, step: int, painted: np.ndarray, sites: np.ndarray, weights: np.ndarray
) -> Sample:
    geometry = labels.dataset.geometry(step)
    levels = painted[sites]
    is_covered = UNPAINTED not in painted and (levels != DONT_KNOW).any()
    positions = geometry.positions(sites).T.astype(np.float32)
    has_neighbours = geometry.dimension and len(sites)
    regions = _regions(geometry, painted, sites, positions) if has_neighbours else sites
    strokes = _strokes(labels, step, sites, levels, regions) if has_neighbours else []
    drawn = np.zeros(geometry.size, bool)
    for stroke in strokes:
        drawn[sites[stroke.rows]] |= stroke.level > 0 and stroke.way is not Way.JUDGED
    return Sample(
        values=np.empty((0, len(sites)), np.float32),
        levels=levels,
        weights=weights,
        reviewed=np.full(len(sites), step in labels.reviewed or is_covered),
        rim=geometry.grow(drawn, 1)[sites] & ~drawn[sites],
        positions=positions,
        steps=np.zeros(len(sites), np.int64),
        regions=regions,
        strokes=tuple(strokes),
    )


def _strokes(
    labels: Labels, step: int, sites: np.ndarray, levels: np.ndarray, regions: np.ndarray
) -> list[SampledStroke]:
    """Each stroke on a step, less what a later one has given another level."""
    ids = labels.dataset.geometry(step).ids_of(sites)
    strokes = labels.strokes
    found = []
    for number, stroke in enumerate(strokes):
        # What marks its own steps as reviewed was not made by hand, whatever its tool is called.
        way = Way.IMPORTED if stroke.reviewed else _WAYS.get(stroke.tool, Way.DRAWN)
        recency = number / max(len(strokes) - 1, 1)
        for mark in (mark for mark in stroke.marks if mark.level >= 0 and step in mark.steps):
            rows = np.flatnonzero(levels == mark.level)
            firsts, counts = mark.runs[mark.runs[:, 0].argsort(stable=True)].T
            run = np.searchsorted(firsts, ids[rows], side="right") - 1
            rows = rows[(run >= 0) & (ids[rows] < firsts[run] + counts[run])]
            parts = [rows] if len(rows) else []
            if parts and way is Way.IMPORTED:  # larger parts are likelier to be taken
                taken = regions[rows[:: len(rows) // _IMPORT_PARTS + 1]]
                parts = [rows[regions[rows] == region] for region in np.unique(taken)]
            found += [SampledStroke(part, mark.level, way, stroke.id, recency) for part in parts]
    return found


def _regions(
    geometry: Geometry, painted: np.ndarray, sites: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    """Number the connected regions of each level. Other sites go by blocks of space."""
    regions = bisect(positions, BLOCKS)
    taken = BLOCKS
    sampled_levels = np.unique(painted[sites])
    for window, members in geometry.tiles_holding(sites):
        local = window.local(sites[members])
        for level in sampled_levels[sampled_levels >= 0]:
            inside = window.take(painted) == level
            parts, count = window.geometry.components(inside)
            regions[members] = np.where(inside[local], parts[local] + taken, regions[members])
            taken += count + 1
    return np.unique(regions, return_inverse=True)[1]


def _lottery(sites: np.ndarray, salt: int) -> np.ndarray:
    """A fixed number in [0, 1) per site, so that a new stroke barely changes the sample.

    The mixing is that of the SplitMix64 generator.
    """
    mixed = sites.astype(np.uint64) + np.uint64(salt * 2654435761 + 1)
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(31)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed >>= np.uint64(40)
    return mixed.astype(np.float32) / 2**24


def _share(sizes: np.ndarray, budget: int) -> np.ndarray:
    """Split a budget evenly among strata, passing on what the small ones cannot use."""
    shares = np.zeros(len(sizes))
    for left, stratum in zip(range(len(sizes), 0, -1), np.argsort(sizes), strict=True):
        shares[stratum] = min(sizes[stratum], (budget - shares.sum()) / left)
    return shares
