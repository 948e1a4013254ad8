"""How the result compares with labels on the same data, and what that comparison can mean."""

from typing import Any

import numpy as np

from avatar.plugin import UNPAINTED, describe_steps
from avatar.plugin.results import Confusion, Painting, Result


def agreement(result: Result) -> list[dict[str, Any]]:
    """A comparison for the labelled steps that the avatar never saw, and one for those it did."""
    if not result.labels or len(result.labels.levels) != len(result.level_names):
        return []
    steps = set(result.labels.steps) & set(result.steps)
    trained = result.model.steps_seen(result.dataset)
    groups = [(False, sorted(steps - trained)), (True, sorted(steps & trained))]
    painting = Painting(result.labels)
    return [_compare(result, painting, own) | {"trained": seen} for seen, own in groups if own]


def _compare(result: Result, painting: Painting, steps: list[int]) -> dict[str, Any]:
    confusion, unpainted = Confusion(result.level_names), 0
    for step in steps:
        predicted = result.levels_at(step)
        confusion.add(painting.levels_at(step), predicted, result.dataset.geometry(step))
        unpainted += int((predicted[painting.labels.painted(step) == UNPAINTED] > 0).sum())
    matrix = confusion.matrix
    return confusion.to_json() | {
        "steps": describe_steps(steps),
        "missed": int(matrix[1:, 0].sum()),
        "false": int(matrix[0, 1:].sum()),
        "wrong": int(matrix.sum() - np.trace(matrix)),
        "unpainted": int(unpainted),
    }
