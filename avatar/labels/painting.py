"""Painted labels in the form that writers take."""

from collections.abc import Collection

import numpy as np

from avatar.labels.labels import Labels
from avatar.labels.levels import DONT_KNOW, UNPAINTED
from avatar.labels.strokes import IMPORT, SCRIPT


class Painting:
    """Labels as an annotation. On a browsed step that is not `partial`, unpainted is low."""

    kind = "labeled"

    def __init__(self, labels: Labels, partial: Collection[int] = ()) -> None:
        self.labels = labels
        self.dataset = labels.dataset
        self.level_names = labels.levels
        self.steps = labels.steps
        self._whole = set(self.steps).difference(partial)

    def levels_at(self, step: int) -> np.ndarray:
        levels = self.labels.painted(step)
        levels[levels == UNPAINTED] = 0 if step in self._whole else DONT_KNOW
        return levels

    def scores_at(self, step: int) -> None:
        return None


def partly_painted(labels: Labels) -> list[int]:
    """The steps on which only some sites were picked out by hand, and the rest never judged.

    A file or a program that lists a step's sites is taken to list all that are salient.
    """
    lists = [stroke for stroke in labels.strokes if stroke.tool in (IMPORT, SCRIPT)]
    whole = labels.reviewed.union(*(stroke.steps for stroke in lists))
    others = [step for step in labels.steps if step not in whole]
    return [step for step in others if (labels.painted(step) == UNPAINTED).any()]
