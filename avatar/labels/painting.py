"""Painted labels in the form that writers take."""

import numpy as np

from avatar.labels.labels import Labels
from avatar.labels.levels import DONT_KNOW, UNPAINTED


class Painting:
    """Labels as an annotation: unpainted sites of a browsed step count as low."""

    kind = "labeled"

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self.dataset = labels.dataset
        self.level_names = labels.levels
        self.steps = labels.steps

    def levels_at(self, step: int) -> np.ndarray:
        levels = self.labels.painted(step)
        levels[levels == UNPAINTED] = 0 if step in self.steps else DONT_KNOW
        return levels

    def scores_at(self, step: int) -> None:
        return None
