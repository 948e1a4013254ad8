"""The rows that training sees, and ways to draw from them and to divide them."""

from dataclasses import dataclass, fields, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from avatar.errors import AvatarError

PARTITIONINGS = ("random", "step", "spatial")
#: Enough blocks of space for several to hold part of an event, and few enough to be far apart.
BLOCKS = 32


class Way(Enum):
    """How sites came by their level."""

    DRAWN = auto()  # the user picked them out
    JUDGED = auto()  # the avatar picked them out, and the user accepted or rejected them
    IMPORTED = auto()


class SampledStroke(NamedTuple):
    """One act of labelling on one step: a drag, a verdict, or a connected part of an import."""

    rows: np.ndarray
    level: int
    way: Way
    id: str
    #: From 0 for the user's first stroke to 1 for the latest.
    recency: float


@dataclass(frozen=True)
class Sample:
    """Every array has one entry per row in its last axis."""

    values: np.ndarray  # (features, rows), float32
    levels: np.ndarray  # a painted level, UNPAINTED or DONT_KNOW
    weights: np.ndarray  # how many sites the row stands for
    reviewed: np.ndarray  # whether the user vouches for the whole of its step
    rim: np.ndarray
    positions: np.ndarray  # (3, rows)
    steps: np.ndarray  # numbered across datasets
    regions: np.ndarray  # the connected painted region, or for other rows a block of space
    strokes: tuple[SampledStroke, ...] = ()

    def __len__(self) -> int:
        return len(self.levels)

    def take(self, rows: np.ndarray) -> Sample:
        """Some distinct rows, with what they hold of each stroke."""
        place = np.full(len(self), -1)
        place[rows] = np.arange(len(rows))
        moved = ((stroke, place[stroke.rows]) for stroke in self.strokes)
        strokes = (stroke._replace(rows=kept[kept >= 0]) for stroke, kept in moved)
        arrays = {name: getattr(self, name).take(rows, axis=-1) for name in _ARRAYS}
        return Sample(**arrays, strokes=tuple(stroke for stroke in strokes if len(stroke.rows)))

    def renumbered(self, table: np.ndarray) -> Sample:
        """With each level `k` turned into `table[k]`."""
        strokes = (stroke._replace(level=int(table[stroke.level])) for stroke in self.strokes)
        return replace(self, levels=table[self.levels], strokes=tuple(strokes))

    @classmethod
    def join(cls, parts: list[Sample]) -> Sample:
        """Parts number their steps and regions from 0; the whole keeps them apart."""
        shifted = []
        strokes = []
        rows = steps = regions = 0
        for part in filter(len, parts):
            shifted.append(replace(part, steps=part.steps + steps, regions=part.regions + regions))
            strokes += [stroke._replace(rows=stroke.rows + rows) for stroke in part.strokes]
            rows += len(part)
            steps += part.steps.max() + 1
            regions += part.regions.max() + 1
        arrays = {
            name: np.concatenate([getattr(part, name) for part in shifted or parts], axis=-1)
            for name in _ARRAYS
        }
        return cls(**arrays, strokes=tuple(strokes))

    def blocks(self) -> tuple[np.ndarray, str]:
        """Number compact blocks of space or, where rows have no place, the rows; and say which."""
        if not self.positions.any():
            return np.arange(len(self)), "rows"
        return bisect(self.positions, BLOCKS), "areas"

    def partitions(self, count: int, by: str) -> np.ndarray:
        """The partition, from 0, that each row belongs to."""
        if by == "random":
            return np.random.default_rng(0).permutation(len(self)) % count
        if by == "step":
            step_count = self.steps.max() + 1
            return self.steps * min(count, step_count) // step_count
        if by == "spatial":
            return bisect(self.positions, count)
        raise AvatarError(f"partitions can be {', '.join(PARTITIONINGS)}, not {by!r}")


_ARRAYS = [field.name for field in fields(Sample) if field.name != "strokes"]


def bisect(positions: np.ndarray, count: int) -> np.ndarray:
    """Cut points into `count` compact, equally populous parts."""
    positions = np.ascontiguousarray(positions)
    parts = np.zeros(positions.shape[1], np.int64)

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
