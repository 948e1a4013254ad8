"""Which of the optional, costly feature families earn their place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from avatar.learning import tuning
from avatar.learning.candidate import Candidate
from avatar.learning.evidence.forest import forest_votes
from avatar.learning.folds import fairest
from avatar.learning.sample import Sample, draw
from avatar.threads import in_order

#: Errors this small are a trifle, of which no share is worth a family.
_TRIFLE = 0.005


def usable_features(
    candidates: Sequence[Candidate], sample: Sample, workers: int | None
) -> list[int]:
    """The basic features, and each family that cuts a forest's error on held-out labels."""
    families: dict[str, list[int]] = {"": []}
    for feature, candidate in enumerate(candidates):
        families.setdefault(candidate.optional, []).append(feature)
    basic = families.pop("")
    if not (basic and families):
        return list(range(len(candidates)))
    # Unpainted rows stand in for low only where nothing is painted low.
    levels = sample.levels if (sample.levels == 0).any() else np.maximum(sample.levels, 0)
    classes = np.maximum(levels, -1) + 1
    masses = (levels >= 0) / np.bincount(classes)[classes]
    rows = np.unique(draw(masses, tuning.BINNING_ROWS, np.random.default_rng(0)))
    few = replace(sample, levels=levels).take(rows)
    folds = fairest(few, few.regions, "strokes").folds(tuning.FAMILY_FOLDS)

    def error(extra: list[int]) -> float:
        shown = replace(few, values=few.values[basic + extra])
        votes, _ = forest_votes(shown, folds, strokes=1, workers=1)  # the coarsest is quickest
        return float(np.mean((1 - votes[few.levels, np.arange(len(few))]) ** 2)) + _TRIFLE

    plain, *errors = in_order(error, [[], *families.values()], workers)
    usable = list(basic)
    for features, family_error in zip(families.values(), errors, strict=True):
        cost = max(candidates[feature].cost for feature in features)
        if 1 - family_error / plain > tuning.FAMILY_GAIN + tuning.FAMILY_GAIN_PER_NANOSECOND * cost:
            usable += features
    return sorted(usable)
