"""The arrays that an annotated copy gains, whatever its format."""

from typing import Any

import numpy as np

RESULT_FIELDS = ("saliency", "saliency_score")


def result_names(annotation: Any) -> list[str]:
    """The level; for a search, the score too; and then any features that were asked for."""
    ours = RESULT_FIELDS if annotation.kind == "saliency" else RESULT_FIELDS[:1]
    return [*ours, *getattr(annotation, "extra_fields", ())]


def result_arrays(annotation: Any, step: int) -> dict[str, np.ndarray]:
    """The values of the `result_names`. Ask for the steps in ascending order."""
    names = result_names(annotation)
    arrays = [annotation.levels_at(step)]
    if annotation.kind == "saliency":
        arrays.append(annotation.scores_at(step))
    if len(names) > len(arrays):
        arrays.extend(annotation.extras_at(step))
    return dict(zip(names, arrays, strict=True))
