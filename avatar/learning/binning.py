"""Features as quantile bins. Trees then see the same numbers in any units, however small."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from avatar.compiled import called_with, kernel
from avatar.learning import tuning
from avatar.learning.sample import draw
from avatar.threads import in_order

MISSING = 0
TOP = 255
#: Conditions (feature, least bin, greatest bin), at most one per feature, sorted.
Box = tuple[tuple[int, int, int], ...]
#: A few steps of single precision.
_ROUND_OFF = 4e-7
#: Not quite midway: in rounded data that is often another value, and units would tip it.
_BETWEEN = 0.48291


@dataclass(frozen=True)
class Bins:
    """Bin `b` of feature `f` holds the values in (`edges[f, b - 1]`, `edges[f, b]`]."""

    codes: np.ndarray  # (features, rows), uint8
    edges: np.ndarray  # (features, 256)

    @classmethod
    def of(
        cls, values: np.ndarray, levels: np.ndarray, floors: np.ndarray, workers: int | None
    ) -> Bins:
        """Each level gets an equal say in the edges. Magnitudes under `floors` share a bin."""
        classes = np.maximum(levels, -1) + 1
        masses = 1 / np.bincount(classes)[classes]
        rows = draw(masses, tuning.BINNING_ROWS, np.random.default_rng(0))
        codes = np.empty(values.shape, np.uint8)
        edges = np.full((len(values), TOP + 1), np.inf, np.float32)
        edges[:, 0] = -np.inf

        def fill(feature: int) -> None:
            found = _edges(np.sort(values[feature, rows]), floors[feature])
            edges[feature, 1 : len(found) + 1] = found
            _encode(values[feature], edges[feature], codes[feature])

        list(in_order(fill, range(len(values)), workers))
        return cls(codes, edges)

    @cached_property
    def has_missing(self) -> np.ndarray:
        return self.codes.min(axis=1) == MISSING

    def only(self, features: list[int]) -> Bins:
        return Bins(self.codes[features], self.edges[features])


def _edges(ascending: np.ndarray, floor: float) -> np.ndarray:
    """Between neighbouring values that differ by more than round-off."""
    values = ascending[np.isfinite(ascending)].astype(float)
    steps = np.diff(values)
    size = np.maximum(np.abs(values[:-1]), np.abs(values[1:]))
    gaps = np.flatnonzero((steps > _ROUND_OFF * size) & (size > floor))
    if len(gaps) > TOP - 2:
        wanted = np.linspace(0, len(values), TOP)[1:-1]
        gaps = np.unique(gaps[np.minimum(np.searchsorted(gaps, wanted), len(gaps) - 1)])
    edges = values[gaps] + _BETWEEN * steps[gaps]
    edges = np.where(np.abs(edges) < floor, np.copysign(floor, edges), edges)
    return np.append(edges, values[-1:]) if np.isposinf(ascending).any() else edges


@called_with("f4[::1], f4[::1], u1[::1]")
@kernel
def _encode(values: np.ndarray, edges: np.ndarray, codes: np.ndarray) -> None:
    """A binary search without branches."""
    for row in range(len(values)):
        value = values[row]
        below = np.uint64(0)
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
            low = max(low, least)
            high = min(high, greatest)
    others = [condition for condition in box if condition[0] != feature]
    return tuple(sorted([*others, (feature, low, max(low, high))]))
