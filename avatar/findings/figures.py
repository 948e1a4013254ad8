"""How much was found, in terms that do not depend on the mesh or on the output rate."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypedDict

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from avatar.data import Dataset, Geometry, Grid

#: Severity is judged on a lattice with this many boxes along the model's diagonal. A finding
#: affects what lies within `_REACH` boxes of it, so a band that is one element wide counts much
#: the same on any mesh.
_BOXES = 100
_REACH = 4
#: More sites than this are placed in boxes by a sample.
_MOST_SITES = 2**18
#: By `Geometry.measure_dimension`.
MEASURES = ("count", "length", "area", "volume")


class Figures(TypedDict):
    """`extents` and `shares` have an entry for each searched step."""

    #: One of the `MEASURES`, and how much of it is salient.
    measure: str
    extents: list[float]
    #: The share of the model that is at each level.
    shares: list[list[float]]
    #: Over the run's `duration`, and at its end.
    severity: float
    final_severity: float
    #: From the data's first step to its last, searched or not, in the avatar's unit of time.
    duration: float
    #: From the first step that was searched to the last.
    time_searched: float


def measure_result(
    dataset: Dataset,
    steps: Sequence[int],
    counts: np.ndarray,
    levels_at: Callable[[int], np.ndarray],
    ordered: bool,
    time_factor: float = 1,
) -> Figures:
    """`counts` has the sites at each level, for each of the `steps`.

    Severity is the share of the model that lies near anything found so far, times its level,
    averaged over the run's time. For unrelated steps and for tables, it is the mean level.
    """
    first = dataset.geometry(steps[0])
    weights = np.arange(counts.shape[1]) if ordered else np.arange(counts.shape[1]) > 0
    is_swept = dataset.temporal and first.dimension and counts[:, 1:].any()
    swath = _Swath(first, int(weights.max())) if is_swept else None
    rises = (np.diff(dataset.times) > 0).all()
    times = dataset.times * time_factor if rises else np.arange(dataset.step_count, dtype=float)
    remaining = _time_remaining(times, steps)
    whole = lru_cache(1)(lambda geometry: geometry.total_measure)
    extents = np.zeros(counts.shape)
    shares = _counts_as_shares(counts)
    for index in np.flatnonzero(counts[:, 1:].any(axis=1)).tolist():
        geometry = dataset.geometry(steps[index])
        levels = levels_at(steps[index])
        sites = _some(levels > 0, int(counts[index, 1:].sum()))
        if _is_uniform(geometry):
            extents[index] = counts[index] * geometry.measures_of(sites[:1])
        else:
            known = np.flatnonzero(levels > 0)
            extents[index] = np.bincount(levels[known], geometry.measures_of(known), len(weights))
            shares[index] = extents[index] / (whole(geometry) or 1)
            shares[index, 0] = 1 - shares[index].sum()
        if swath:
            swath.add(geometry.positions(sites), weights[levels[sites]], remaining[index])
    severity, final = swath.severities() if swath else [float(np.mean(shares @ weights))] * 2
    return Figures(
        measure=MEASURES[first.measure_dimension],
        extents=extents[:, 1:].sum(axis=1).tolist(),
        shares=shares.tolist(),
        severity=severity,
        final_severity=final,
        duration=float(np.ptp(times)) if dataset.temporal else 0,
        time_searched=float(np.ptp(times[list(steps)])) if dataset.temporal else 0,
    )


def severity_over(figures: Figures, duration: float) -> float:
    """Over a longer `duration` than the run's own, during which nothing more is found."""
    own_part = figures["duration"] / duration if duration else 1
    return own_part * figures["severity"] + (1 - own_part) * figures["final_severity"]


def count_result(counts: np.ndarray) -> Figures:
    """The figures that can be had without the data."""
    shares = _counts_as_shares(counts)
    severity = float(shares[:, 1:].sum(axis=1).mean())
    return Figures(
        measure=MEASURES[0],
        extents=counts[:, 1:].sum(axis=1).tolist(),
        shares=shares.tolist(),
        severity=severity,
        final_severity=severity,
        duration=0,
        time_searched=0,
    )


def _counts_as_shares(counts: np.ndarray) -> np.ndarray:
    shares: np.ndarray = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return shares


class _Swath:
    """For each level and box: the share of the run's time that follows its first finding there."""

    def __init__(self, geometry: Geometry, levels: int) -> None:
        self._geometry = geometry
        self._corner, far = geometry.bounds
        self._side = float(np.linalg.norm(far - self._corner)) / _BOXES or 1.0
        self._shape = tuple(((far - self._corner) // self._side + 1).astype(int))
        self._remaining = np.zeros((levels, np.prod(self._shape)), np.float32)

    def add(self, positions: np.ndarray, levels: np.ndarray, remaining: float) -> None:
        boxes = self._boxes(positions)
        for below, lattice in enumerate(self._remaining):
            reached = boxes[levels > below]
            lattice[reached] = np.maximum(lattice[reached], remaining)

    def severities(self) -> tuple[float, float]:
        """The mean over the run's time, and the last."""
        near = self._remaining.reshape(-1, *self._shape)
        for axis in range(1, near.ndim):
            padding = [(_REACH, _REACH) if other == axis else (0, 0) for other in range(near.ndim)]
            near = sliding_window_view(np.pad(near, padding), 2 * _REACH + 1, axis).max(axis=-1)
        size = self._geometry.size
        sites = np.arange(size) if size <= _MOST_SITES else _scattered(size)
        measures = self._geometry.measures_of(sites)
        affected = near.reshape(len(near), -1)[:, self._boxes(self._geometry.positions(sites))]
        weights = measures if measures.any() else None
        mean = np.average(affected.sum(axis=0), weights=weights)
        return float(mean), float(np.average((affected > 0).sum(axis=0), weights=weights))

    def _boxes(self, positions: np.ndarray) -> np.ndarray:
        indices = ((positions - self._corner) / self._side).astype(np.int64)
        return np.asarray(np.ravel_multi_index(tuple(indices.T), self._shape, "clip"))


def _time_remaining(times: np.ndarray, steps: Sequence[int]) -> np.ndarray:
    """For each searched step, the share of the run's time that follows what is first found in it.

    That is taken to begin halfway from the step searched before, or from the start of the run.
    """
    if len(times) == 1:
        return np.ones(1)
    ends = times[[0, *steps]]
    onsets = (ends[:-1] + ends[1:]) / 2
    return np.asarray((times[-1] - onsets) / (times[-1] - times[0]))


def _is_uniform(geometry: Geometry) -> bool:
    """Whether all its sites stand for the same amount."""
    return (isinstance(geometry, Grid) and geometry.is_even) or not geometry.measure_dimension


def _some(mask: np.ndarray, count: int) -> np.ndarray:
    """The `count` sites of a mask or, if they are many, a sample of them."""
    if count <= _MOST_SITES:
        return np.flatnonzero(mask)
    stride = count // _MOST_SITES | 1
    return np.flatnonzero(mask[::stride]) * stride


def _scattered(size: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).integers(size, size=_MOST_SITES))
