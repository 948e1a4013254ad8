"""Labels where a condition on the data holds."""

from collections.abc import Sequence

import numpy as np

from avatar.data import Dataset
from avatar.errors import AvatarError, listing
from avatar.features import Evaluator, Frame, Term, parse
from avatar.features.arithmetic import TESTS
from avatar.features.bindings import find
from avatar.labels.strokes import CONDITION, Mark, Stroke


def from_condition(
    dataset: Dataset, condition: str, level: int, steps: Sequence[int]
) -> tuple[Stroke, list[int]]:
    """Paint where a condition holds, and say which steps that makes reviewed.

    One that says what is salient says that the rest is not, on all the `steps`. One that says what
    is low or unknown says nothing of the rest.
    """
    term = parse(condition)
    _check_condition(dataset, term)

    def matches(frame: Frame) -> np.ndarray:
        window = frame.window
        holds = frame[term] > 0
        local = window.crop(np.arange(len(holds)))
        return window.sites(local[holds[local]])

    found: dict[int, list[np.ndarray]] = {}
    for step, _, sites in Evaluator(dataset, [term], dtype=None).map(matches, steps):
        part = Mark.of([step], level, dataset.geometry(step).ids_of(sites))
        found.setdefault(step, []).append(part.runs)
    marks = (Mark((step,), level, np.concatenate(runs)) for step, runs in found.items())
    return Stroke(tuple(marks), CONDITION), list(steps) if level > 0 else []


def _check_condition(dataset: Dataset, term: Term) -> None:
    for part in term.leaves():
        if find(part.name, dataset) is None:
            raise AvatarError(
                f"{dataset.path} has no field {part.name!r}; it has {listing(dataset.fields, 30)}"
            )
    if not term.args or term.name not in TESTS:
        raise AvatarError(f"{term} is not a condition; compare it with something, as in {term} > 0")
