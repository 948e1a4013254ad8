"""Learning from a small table, whose few rows cannot justify the rules that it needs.

Rows are made up by swapping values between real ones, and a forest gives them their classes.
"""

from dataclasses import replace

import numpy as np

from avatar.labels import DONT_KNOW
from avatar.learning.binning import Bins
from avatar.learning.forest import Forest
from avatar.learning.lesson import Lesson
from avatar.learning.sample import Sample, draw

SMALL = 2000
_MADE_UP, _SWAPPED, _TREES = 6000, 0.4, 60


def augment(lesson: Lesson, sample: Sample, bins: Bins) -> tuple[Lesson, Sample, Bins]:
    """The same, and made-up rows that count in the fit but in no rule's support."""
    rng, count = np.random.default_rng(0), _MADE_UP
    first, second = (rng.permutation(draw(lesson.sites, count, rng)) for _ in range(2))
    donors = np.where(rng.random((len(bins.codes), count)) < _SWAPPED, second, first)
    codes, values = (
        np.take_along_axis(table, donors, axis=1) for table in (bins.codes, sample.values)
    )
    real, made_up = (np.ascontiguousarray(table.T, np.float32) for table in (bins.codes, codes))
    verdicts = Forest.fit(real, lesson.targets, lesson.sites, _TREES, len(sample), 0, leaf=1).votes(
        made_up
    )
    verdicts = verdicts**2 / (verdicts**2 + (1 - verdicts) ** 2)  # a forest hedges
    extra = replace(sample.take(first), values=values, levels=np.full(count, DONT_KNOW, np.int8))
    weight = 3 * max(lesson.weights.sum(), 300) / count
    lesson = replace(
        lesson,
        targets=np.hstack([lesson.targets, verdicts], dtype=np.float32),
        sites=np.pad(lesson.sites, (0, count)),
        weights=np.pad(lesson.weights, (0, count), constant_values=weight),
        inferred=True,
    )
    return lesson, Sample.join([sample, extra]), Bins(np.hstack([bins.codes, codes]), bins.edges)
