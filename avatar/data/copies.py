"""The arrays that an annotated copy gains, whatever its format."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

RESULT_FIELDS = ("saliency", "saliency_score")
Sites = np.ndarray | slice
EVERYWHERE = slice(None)


def result_names(annotation: Any) -> list[str]:
    """The level; for a search, the score too; and then any features that were asked for."""
    ours = RESULT_FIELDS if annotation.kind == "saliency" else RESULT_FIELDS[:1]
    return [*ours, *getattr(annotation, "extra_fields", ())]


def result_arrays(annotation: Any, step: int) -> dict[str, np.ndarray]:
    """The values of the `result_names`. Ask for the steps in ascending order."""
    arrays = (read(EVERYWHERE) for read in result_readers(annotation, step))
    return dict(zip(result_names(annotation), arrays, strict=True))


def result_readers(annotation: Any, step: int) -> list[Callable[[Sites], np.ndarray]]:
    """As `result_arrays`, for some sites at a time. Whole scores take four times their room."""
    readers = [annotation.levels_at(step).__getitem__]
    if annotation.kind == "saliency":
        readers.append(partial(annotation.scores_at, step))
    if len(result_names(annotation)) > len(readers):
        readers += [values.__getitem__ for values in annotation.extras_at(step)]
    return readers
