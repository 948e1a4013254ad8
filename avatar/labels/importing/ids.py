"""Labels on sites or elements that are named by their ids."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from avatar.data import Dataset
from avatar.errors import AvatarError, listing
from avatar.labels.strokes import SCRIPT, Mark, Stroke


def from_ids(
    dataset: Dataset, given: ArrayLike, level: int, steps: Iterable[int], *, are_elements: bool
) -> tuple[Stroke, list[int]]:
    """An element stands for its nodes."""
    numbers = np.ravel(list(given) if isinstance(given, set | frozenset) else given)
    if not numbers.size or numbers.dtype.kind not in "iuf" or (numbers % 1).any():
        raise AvatarError(f"ids are one or more whole numbers, not: {listing(numbers, 5)}")
    ids = numbers.astype(np.int64)
    marks = []
    for step in steps:
        geometry = dataset.geometry(step)
        found = geometry.elements_of(ids) if are_elements else geometry.sites_of(ids)
        if (found < 0).any():
            noun = "element" if are_elements else geometry.site_name
            raise AvatarError(f"{dataset.path} has no {noun} {listing(ids[found < 0], 5)}")
        sites = np.flatnonzero(geometry.touched_by(found)) if are_elements else found
        marks.append(Mark.of([step], level, geometry.ids_of(sites)))
    return Stroke(tuple(marks), SCRIPT), []
