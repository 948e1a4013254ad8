"""What each row should be taught as."""

from dataclasses import dataclass

import numpy as np

from avatar.labels import DONT_KNOW, UNPAINTED, Levels
from avatar.learning import trees
from avatar.learning.binning import cover
from avatar.learning.sample import Sample, draw
from avatar.rules.model import HeldOut


@dataclass
class Lesson:
    asked: list[int]
    lowest: int
    targets: np.ndarray
    weights: np.ndarray
    sites: np.ndarray
    held_out: HeldOut | None = None


def literal(sample: Sample, levels: Levels) -> Lesson:
    known, level = sample.levels != DONT_KNOW, np.maximum(sample.levels, 0)
    present = np.unique(level[known]).tolist()
    asked = present[1:] if levels.ordered or len(present) == 2 else present
    targets = np.array([level >= k if levels.ordered else level == k for k in asked], np.float32)
    return Lesson(asked, present[0], targets, sample.weights * known, sample.weights * known)


def teach(
    sample: Sample, codes: np.ndarray, levels: Levels, independent: bool, workers: int | None
) -> Lesson:
    return literal(sample, levels)
