"""Hiding some labels during training, and scoring the rules on them."""

import numpy as np

from avatar.labels import DONT_KNOW
from avatar.learning.lesson import Lesson
from avatar.learning.sample import Sample
from avatar.rules import RuleSet
from avatar.rules.provenance import HeldOut


def hold_out(sample: Sample, lesson: Lesson, independent: bool) -> tuple[np.ndarray, str] | None:
    """A quarter of the labels to hide, as unlike the rest as can be arranged, and what it is."""
    steps, known = (
        np.flatnonzero(np.bincount(sample.steps[sample.levels > 0])),
        sample.levels != DONT_KNOW,
    )
    choices = [
        (sample.stroke_folds(4) == 1, "held-out rows" if independent else "held-out regions")
    ]
    if len(steps) >= 4:
        block = steps[len(steps) // 2 :][: len(steps) // 4]
        choices.insert(0, (np.isin(sample.steps, block), "a held-out block of steps"))
    for hidden, method in choices:
        sides = [sample.levels[part & known] > lesson.lowest for part in (hidden, ~hidden)]
        if all(side.any() and not side.all() for side in sides):
            return hidden, method
    return None


def score(
    ruleset: RuleSet, sample: Sample, lesson: Lesson, hidden: np.ndarray, method: str
) -> HeldOut:
    """Precision and recall, averaged over the salient levels or the classes that are hidden."""
    said = ruleset.predict(list(sample.values), len(sample)).levels[hidden]
    truth, weights = np.maximum(sample.levels[hidden], 0), lesson.sites[hidden]
    right, labelled, found = (
        np.bincount(levels, own, len(ruleset.cuts) + 1)
        for levels, own in ((truth, weights * (said == truth)), (truth, weights), (said, weights))
    )
    counted = np.flatnonzero(labelled)
    counted = counted[counted > 0] if ruleset.ordered else counted
    precision, recall = (
        np.mean(right[counted] / np.maximum(n[counted], 1e-9)) for n in (found, labelled)
    )
    return HeldOut.of(method, float(precision), float(recall))
