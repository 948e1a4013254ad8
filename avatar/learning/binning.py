"""Features as quantile bins. Trees then see the same numbers in any units, however small."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from avatar.compiled import kernel
from avatar.learning.sample import draw
from avatar.threads import in_order

MISSING, TOP = 0, 255
#: Conditions (feature, least bin, greatest bin), at most one per feature, sorted.
Box = tuple[tuple[int, int, int], ...]


@dataclass(frozen=True)
class Bins:
    """Bin `b` of feature `f` holds the values in (`edges[f, b - 1]`, `edges[f, b]`]."""

    codes: np.ndarray  # (features, rows), uint8
    edges: np.ndarray  # (features, 256)

    @classmethod
    def of(
        cls, values: np.ndarray, classes: np.ndarray, floors: np.ndarray, workers: int | None
    ) -> "Bins":
        """Each class gets an equal say in the edges. Magnitudes under `floors` share a bin."""
        rows = draw(1 / np.bincount(classes)[classes], 4096, np.random.default_rng(0))
        bins = cls(
            np.empty(values.shape, np.uint8), np.full((len(values), 256), np.inf, np.float32)
        )
        bins.edges[:, 0] = -np.inf

        def fill(feature: int) -> None:
            edges = _edges(np.sort(values[feature, rows]), floors[feature])
            bins.edges[feature, 1 : len(edges) + 1] = edges
            _encode(values[feature], bins.edges[feature], bins.codes[feature])

        list(in_order(fill, range(len(values)), workers if values.shape[1] > 20_000 else 1))
        return bins

    @cached_property
    def has_missing(self) -> np.ndarray:
        return self.codes.min(axis=1) == MISSING

    def only(self, features: list[int]) -> "Bins":
        return Bins(self.codes[features], self.edges[features])


def _edges(ascending: np.ndarray, floor: float) -> np.ndarray:
    """Between neighbouring values that differ by more than round-off."""
    values = ascending[np.isfinite(ascending)].astype(float)
    lower, upper = values[:-1], values[1:]
    size = np.maximum(np.abs(lower), np.abs(upper))
    gaps = np.flatnonzero((upper - lower > 4e-7 * size) & (size > floor))
    if len(gaps) > TOP - 2:
        wanted = np.linspace(0, len(values), TOP)[1:-1]
        gaps = np.unique(gaps[np.minimum(np.searchsorted(gaps, wanted), len(gaps) - 1)])
    # Not quite midway: in rounded data that is often another value, and units would tip it.
    edges = lower[gaps] + 0.48291 * (upper[gaps] - lower[gaps])
    edges = np.where(np.abs(edges) < floor, np.copysign(floor, edges), edges)
    return np.append(edges, values[-1:]) if np.isposinf(ascending).any() else edges


@kernel
def _encode(values: np.ndarray, edges: np.ndarray, codes: np.ndarray) -> None:
    for row in range(len(values)):
        value, below = values[row], np.uint64(0)
        for stride in (128, 64, 32, 16, 8, 4, 2, 1):
            below += np.uint64(stride) * np.uint64(edges[below + np.uint64(stride)] < value)
        codes[row] = below + np.uint64(1) if value == value else np.uint64(MISSING)


def cover(box: Box, codes: np.ndarray) -> np.ndarray:
    """The rows inside a box."""
    inside = np.ones(codes.shape[1], bool)
    for feature, low, high in box:
        inside &= codes[feature] - np.uint8(low) <= high - low
    return inside


def narrowed(box: Box, feature: int, low: int, high: int) -> Box:
    """The box with one more condition."""
    for other, least, greatest in box:
        if other == feature:
            low, high = max(low, least), min(high, greatest)
    return tuple(sorted([c for c in box if c[0] != feature] + [(feature, low, max(low, high))]))
