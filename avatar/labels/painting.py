"""Painted labels in the form that writers take."""

import numpy as np

from avatar.labels.labels import Labels
from avatar.labels.levels import UNPAINTED


class Painting:
    """Labels as an annotation: unpainted sites of a browsed step count as low."""

    kind = "labeled"

    def __init__(self, labels: Labels) -> None:
        self.labels, self.dataset, self.level_names = labels, labels.dataset, labels.levels
        self.steps = labels.steps

    def levels_at(self, step: int) -> np.ndarray:
        levels = self.labels.painted(step)
        levels[levels == UNPAINTED] = 0 if step in self.steps else -1
        return levels

    def scores_at(self, step: int) -> None:
        return None
