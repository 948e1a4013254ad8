"""Learning from painting that covers only some of what interests the user.

Juries tell painted sites from unpainted ones, each without some of the strokes. If a stroke's
lookalikes are nearly all painted too, the labels are complete. If not, the lookalikes are taught
as salient, as far out as the held-out strokes reach.
"""

from dataclasses import replace

import numpy as np

from avatar.labels import UNPAINTED
from avatar.learning.jury import Jury
from avatar.learning.lesson import Lesson
from avatar.learning.sample import Sample, thin
from avatar.learning.votes import VOTES, above, peak
from avatar.rules.model import HeldOut

#: Painting that covers this share of its lookalikes is taken as complete.
COMPLETE = 0.75
_FOLDS, _ROWS = 4, 40_000
_ODDS = 0.45  # of painted against unpainted rows in the juries' bags


def complete_painting(
    lesson: Lesson, sample: Sample, codes: np.ndarray, workers: int | None
) -> Lesson:
    """The lesson with the unpainted lookalikes of the strokes filled in, if there are any."""
    salient, low = sample.levels > 0, sample.levels == 0
    unpainted = sample.levels == UNPAINTED
    if not unpainted.any():
        return lesson
    mass = float(sample.weights @ salient)
    # A stroke of low is a correction, so it counts for more than the sites that it covers.
    emphasis = np.clip(0.2 * mass / max(float(sample.weights @ low), 1), 1, 20)
    lesson = replace(lesson, weights=lesson.weights * np.where(low, np.float32(emphasis), 1))

    strata = sample.levels - UNPAINTED
    interest = 1 / np.maximum(np.bincount(strata, lesson.sites), 1e-9) * np.bincount(strata) ** 0.5
    rows, weights = thin(lesson.sites, interest[strata], _ROWS, np.random.default_rng(0))
    painted, seen = salient[rows], codes.take(rows, axis=1)
    folds = sample.stroke_folds(_FOLDS)[rows]
    rounds = np.unique(folds[painted])
    juries, held_out_votes, found = [], np.zeros(len(rows)), np.zeros(len(VOTES))
    votes = np.zeros(len(rows))
    for fold in rounds:
        shown = painted & ((folds != fold) | (len(rounds) == 1))
        juries.append(
            Jury.fit(seen, weights * shown, weights * ~painted, int(fold), workers, _ODDS)
        )
        own = juries[-1].votes(seen)
        held_out_votes[folds == fold] = own[folds == fold]
        found += above(own, weights) / (mass * len(rounds))
        votes += own / len(rounds)
    recall, found = above(held_out_votes, weights * painted) / mass, np.maximum(found, 1e-9)

    coverage = float(np.max(recall / found, where=recall >= 0.3, initial=0))
    fitted = 2 * above(votes, weights * painted) / (mass + above(votes, weights))
    if coverage >= COMPLETE or fitted.max() >= 0.9:
        return lesson

    place = peak(recall**2 / found)  # precision × recall, up to the unknown coverage
    if recall[place] - found[place] * mass / weights.sum() < 0.15:
        return lesson  # nothing sets the strokes apart, so everything would look alike
    alike = np.mean([jury.votes(codes) for jury in juries], axis=0) > VOTES[place]
    held_out = None
    if len(rounds) > 1:
        precision = min(1.0, recall[place] / found[place] / max(coverage, 1e-9))
        held_out = HeldOut.of("held-out strokes", precision, recall[place], complete=False)
    return replace(_fill(lesson, sample, codes, alike, workers), held_out=held_out, inferred=True)


def _fill(
    lesson: Lesson, sample: Sample, codes: np.ndarray, alike: np.ndarray, workers: int | None
) -> Lesson:
    salient, added = sample.levels > 0, alike & (sample.levels == UNPAINTED)
    targets, weights = lesson.targets.copy(), lesson.sites.copy()
    weights[salient & ~alike] *= (
        2  # so that the rules still reach for strokes that the juries missed
    )
    rejected = alike & (sample.levels == 0)
    if rejected.any():
        # What clearly resembles the rejected sites goes with them; the rules settle the rest.
        against = Jury.fit(
            codes, sample.weights * rejected, sample.weights * salient, 0, workers
        ).votes(codes)
        weights[added & (against > 0.5) & (against <= 0.7)] = 0
        added &= against <= 0.7
        weights[rejected] *= np.clip(
            0.2 * (weights @ (added | salient)) / (weights @ rejected), 3, 100
        )
    for target, level in zip(targets, lesson.asked, strict=True):
        if level > lesson.asked[0]:
            higher = sample.levels >= level
            jury = Jury.fit(
                codes, sample.weights * higher, sample.weights * (salient & ~higher), 0, workers
            )
            added &= jury.votes(codes) > 0.5
        target[added] = 1
    return replace(lesson, targets=targets, weights=weights)
