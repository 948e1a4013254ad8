"""For an avatar that kept no background, such as one of version 0.1: its features' ranges."""

import math

import numpy as np

from avatar.data import Dataset
from avatar.features import Term
from avatar.features.changes import Change
from avatar.features.sensitivity import altered_by
from avatar.rules import Model
from avatar.rules.background import GREATEST, HIGH, LEAST, LOW

#: How many ranges beyond its range a feature may go at one step, as at an impact; at a quarter
#: of the steps; and with its whole bulk, at half of them.
_WILD = 50
_STRAYING = 2
_SHIFTED = 0.02
#: Features that fill less than this share of their ranges are suspect, if a third of them do.
_SHRUNKEN = 1 / 200


def outside_ranges(model: Model, table: np.ndarray, dataset: Dataset) -> list[str]:
    """A phrase for each odd feature. `table` has `quantiles` by step and by feature."""
    beyond = []
    shrunken = []
    for index, term in enumerate(model.recipe.terms):
        low, high = model.ranges[index]
        width = high - low
        steps = table[np.isfinite(table[:, index]).all(axis=1), index]
        if not (len(steps) and 0 < width < math.inf):
            continue
        least = steps[:, LEAST].min()
        most = steps[:, GREATEST].max()
        phrase = f"{term} spans {least:.3g} to {most:.3g}, against {low:.3g} to {high:.3g}"
        excess = np.maximum(low - steps[:, LEAST], steps[:, GREATEST] - high) / width
        bulk_excess = np.maximum(low - steps[:, HIGH], steps[:, LOW] - high) / width
        is_shifted = np.mean(bulk_excess > _SHIFTED) > 0.5 and _has_ambient_level(term, dataset)
        if excess.max() > _WILD or np.mean(excess > _STRAYING) >= 0.25 or is_shifted:
            beyond.append(phrase)
        elif 0 < most - least < _SHRUNKEN * width:
            shrunken.append(phrase)
    return beyond + shrunken if 3 * len(shrunken) >= len(model.ranges) else beyond


def _has_ambient_level(term: Term, dataset: Dataset) -> bool:
    """Any other feature may lie low only because little happens."""
    return not term.args or bool(altered_by(term, dataset) & Change.LEVEL)
