"""How the result compares with labels on the same data, and what that comparison can mean."""

from typing import Any

import numpy as np

from avatar.plugin import UNPAINTED, describe_steps
from avatar.plugin.results import Confusion, StoredResult, labelled_at


def agreement(result: StoredResult) -> list[dict[str, Any]]:
    """A comparison for the labelled steps that the avatar never saw, and one for those it did."""
    if not result.labels:
        return []
    labelled = set(result.labels.steps) & set(result.steps)
    trained = result.model.steps_seen(result.dataset, labelled)
    groups = {False: labelled - trained, True: trained}
    return [
        _compare(result, sorted(steps)) | {"trained": is_trained}
        for is_trained, steps in groups.items()
        if steps
    ]


def _compare(result: StoredResult, steps: list[int]) -> dict[str, Any]:
    assert result.labels
    confusion = Confusion(result.level_names)
    false_on_unpainted = 0
    for step in steps:
        found = result.levels_at(step)
        truth = labelled_at(result, step)
        confusion.add(truth, found, result.dataset.geometry(step))
        unpainted = result.labels.painted(step) == UNPAINTED
        false_on_unpainted += int(np.count_nonzero(unpainted & (truth == 0) & (found > 0)))
    matrix = confusion.matrix
    return confusion.to_json() | {
        "steps": describe_steps(steps),
        "step_count": len(steps),
        "found": matrix.sum(axis=0).tolist(),
        "missed": int(matrix[1:, 0].sum()),
        "false": int(matrix[0, 1:].sum()),
        "wrong": int(matrix.sum() - np.trace(matrix)),
        "false_on_unpainted": false_on_unpainted,
    }
