"""The rows that training sees, and the ways of splitting them."""

from dataclasses import dataclass, fields, replace

import numpy as np

from avatar.errors import AvatarError

PARTITIONINGS = ("random", "step", "spatial")


@dataclass(frozen=True)
class Sample:
    """Every array has one entry per row in its last axis."""

    values: np.ndarray  # (features, rows), float32
    levels: np.ndarray  # a painted level, UNPAINTED or DONT_KNOW
    weights: np.ndarray  # how many sites the row stands for
    steps: np.ndarray  # numbered across datasets
    strokes: np.ndarray  # the connected painted region, or for other rows a block of space
    positions: np.ndarray  # (3, rows)

    def __len__(self) -> int:
        return len(self.levels)

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(*(getattr(self, f.name).take(rows, axis=-1) for f in fields(self)))

    def with_levels(self, levels: np.ndarray) -> "Sample":
        return replace(self, levels=levels)

    @classmethod
    def join(cls, parts: list["Sample"]) -> "Sample":
        """Parts number their steps and strokes from 0; the whole keeps them apart."""
        shifted, steps, strokes = [], 0, 0
        for part in filter(len, parts):
            shifted.append(replace(part, steps=part.steps + steps, strokes=part.strokes + strokes))
            steps, strokes = shifted[-1].steps.max() + 1, shifted[-1].strokes.max() + 1
        columns = ([getattr(part, f.name) for part in shifted or parts] for f in fields(cls))
        return cls(*(np.concatenate(column, axis=-1) for column in columns))

    def partitions(self, count: int, by: str) -> np.ndarray:
        """The partition, from 0, that each row belongs to."""
        if by == "random":
            return np.random.default_rng(0).permutation(len(self)) % count
        if by == "step":
            return self.steps * min(count, self.steps.max() + 1) // (self.steps.max() + 1)
        if by == "spatial":
            return bisect(self.positions, count)
        raise AvatarError(f"partitions can be {', '.join(PARTITIONINGS)}, not {by!r}")

    def stroke_folds(self, count: int) -> np.ndarray:
        """Deal whole strokes into folds, so that each fold has a like share of each level."""
        sizes = np.bincount(self.strokes, self.weights)
        kinds = np.full(len(sizes), -128)
        np.maximum.at(kinds, self.strokes, self.levels.astype(int))
        order = np.lexsort([np.random.default_rng(0).random(len(sizes)), -sizes, kinds, sizes == 0])
        folds = np.empty(len(sizes), np.int64)
        folds[order] = np.arange(len(sizes)) % count
        return folds[self.strokes]


def bisect(positions: np.ndarray, count: int) -> np.ndarray:
    """Cut points into `count` compact, equally populous parts."""
    positions, parts = np.ascontiguousarray(positions), np.zeros(positions.shape[1], np.int64)

    def cut(rows: np.ndarray, first: int, count: int) -> None:
        if count == 1 or len(rows) < 2:
            parts[rows] = first
            return
        points = positions.take(rows, axis=1)
        middle = len(rows) * (count // 2) // count
        order = rows[np.argpartition(points[np.ptp(points, axis=1).argmax()], middle)]
        cut(order[:middle], first, count // 2)
        cut(order[middle:], first + count // 2, count - count // 2)

    cut(np.arange(len(parts)), 0, count)
    return parts


def draw(masses: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Indices in proportion to `masses`, evenly spaced, which is less noisy than independent."""
    edges = np.cumsum(masses, dtype=np.float64)
    marks = (np.arange(count) + rng.random()) * (edges[-1] / count)
    return np.minimum(np.searchsorted(edges, marks, side="right"), len(masses) - 1)


def thin(
    weights: np.ndarray, interest: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """About `most` distinct rows, favouring the interesting, and weights that undo the favour."""
    masses = weights * interest
    if np.count_nonzero(masses) <= most:
        rows = np.flatnonzero(masses)
        return rows, weights[rows]
    chances = masses * (most / masses.sum())
    for _ in range(3):  # hand on what the certain rows cannot use
        certain = chances >= 1
        rest = max(float(chances.sum(where=~certain)), 1e-30)
        chances = np.where(certain, 1, chances * ((most - np.count_nonzero(certain)) / rest))
    chances = np.minimum(chances, 1)
    rows = np.unique(draw(chances, max(1, round(float(chances.sum()))), rng))
    return rows, weights[rows] / chances[rows]
