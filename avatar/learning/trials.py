"""Which of the costly feature families earn their place."""

from collections.abc import Mapping

import numpy as np

from avatar.learning.forest import FOLDS, Forest, balanced, folds_of
from avatar.learning.lesson import Lesson
from avatar.learning.sample import Sample, draw
from avatar.threads import in_order

_ROWS, _TREE_ROWS, _TREES = 4000, 1000, 12
#: A family must cut the held-out error by this share, and by more for each nanosecond per site.
_GAIN, _GAIN_PER_NANOSECOND = 0.10, 2e-4


def worthwhile(
    families: Mapping[str, tuple[list[int], float]],
    basic: list[int],
    lesson: Lesson,
    sample: Sample,
    codes: np.ndarray,
    workers: int | None,
) -> list[int]:
    """The features of those `families` (features, cost) that improve on the `basic` ones."""
    split = folds_of(sample, lesson.sites > 0, lesson.targets[0]) if families and basic else None
    if split is None:
        return (
            [] if basic else [feature for features, _ in families.values() for feature in features]
        )
    rows = draw(balanced(lesson.sites, lesson.targets[0]), _ROWS, np.random.default_rng(0))
    folds, targets, codes = split[0][rows], lesson.targets[:, rows], codes.take(rows, axis=1)

    def error(extra: list[int]) -> float:
        table, total = np.ascontiguousarray(codes[basic + extra].T, np.float32), 0.0
        for fold in range(FOLDS):
            if (hidden := folds == fold).any() and not hidden.all():
                forest = Forest.fit(table, targets, ~hidden, _TREES, _TREE_ROWS, fold)
                total += float(((forest.votes(table[hidden]) - targets[:, hidden]) ** 2).sum())
        return total / _ROWS + 0.005  # so that a trifle is not a large share of nothing

    plain, *errors = in_order(
        error, [[], *(features for features, _ in families.values())], workers
    )
    return [
        feature
        for (features, cost), own in zip(families.values(), errors, strict=True)
        if own < plain * (1 - _GAIN - _GAIN_PER_NANOSECOND * cost)
        for feature in features
    ]
