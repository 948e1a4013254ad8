"""Learning where a few sites are painted, low ones too, and the rest are "don't know".

Rules fitted to a few strokes would stop at the first feature that separates them. So a forest
judges a sample of the unknown sites, and the rules learn from its verdicts as well.
"""

from dataclasses import replace

import numpy as np

from avatar.labels import DONT_KNOW
from avatar.learning.forest import FOLDS, Forest, balanced, folds_of
from avatar.learning.lesson import Lesson
from avatar.learning.sample import Sample
from avatar.learning.scorecard import logistic
from avatar.learning.votes import VOTES, above, peak
from avatar.rules.provenance import HeldOut
from avatar.threads import in_order

_SPARSE = 0.25  # the share of sites with a level, below which the unknown ones are put to use
_TREES, _TREE_ROWS = 40, 1200
_USUAL_VOTE = 0.56  # salient sites are usually the rarer


def is_sparse(sample: Sample) -> bool:
    return bool(np.average(sample.levels != DONT_KNOW, weights=sample.weights) < _SPARSE)


def spread_painting(
    lesson: Lesson, sample: Sample, features: list[int], workers: int | None
) -> Lesson:
    known, target = sample.levels != DONT_KNOW, lesson.targets[0]
    table, split = _scaled(sample.values[features]), folds_of(sample, known, target)
    folds = split[0] if split else np.full(len(sample), -1)

    def judge(fold: int) -> np.ndarray:
        masses = balanced(lesson.sites * (folds != fold), target)
        return Forest.fit(table, lesson.targets, masses, _TREES, _TREE_ROWS, fold).votes(table)

    votes = np.array(list(in_order(judge, range(FOLDS), workers)))
    needed, held_out = _USUAL_VOTE, None
    if split:
        unseen = votes[folds, 0, np.arange(len(sample))]
        needed = _best_vote(
            unseen, lesson.sites * target, lesson.sites * (1 - target), sample.weights
        )
        said = lesson.sites * (unseen > needed)
        right = float(said @ target)
        held_out = HeldOut.of(
            f"the painted sites of {split[1]}",
            right / max(said.sum(), 1e-9),
            right / (lesson.sites @ target),
        )
    verdicts = logistic(15 * (votes.mean(axis=0) - needed))
    # The painted sites together count for a good part of all the others, however few they are.
    weights = np.where(
        known, 0.15 * lesson.sites * (sample.weights.sum() / lesson.sites.sum()), sample.weights
    )
    targets = np.where(known, lesson.targets, verdicts).astype(np.float32)
    return replace(
        lesson, targets=targets, weights=weights, held_out=held_out, inferred=True, evidence=15_000
    )


def _scaled(values: np.ndarray) -> np.ndarray:
    """(rows, features) from 0 to 1, and -0.1 where missing. Random cuts carry over to new scenes
    better when they are even in the values than when they are even in their ranks."""
    for row in values:
        finite = np.sort(row[np.isfinite(row)][::8])
        low, high = (
            finite[[len(finite) // 1000, -1 - len(finite) // 1000]] if len(finite) else (0, 0)
        )
        row[:] = (np.clip(row, low, high) - low) / (high - low or 1)
    return np.ascontiguousarray(np.nan_to_num(values, nan=-0.1).T)


def _best_vote(votes: np.ndarray, yes: np.ndarray, no: np.ndarray, everything: np.ndarray) -> float:
    """The vote with the best F1 on the whole data. People paint both sides about equally,
    however rare one is, so its true share is estimated from how often the forest says yes."""
    recall, alarms, found = (above(votes, w) / w.sum() for w in (yes, no, everything))
    lift = recall - alarms
    share = np.clip((found - alarms) @ lift / max(lift @ lift, 1e-9), 0.03, 0.7)
    by_share = VOTES[peak(2 * share * recall / (share + share * recall + (1 - share) * alarms))]
    by_finds = VOTES[peak(recall**2 / np.maximum(found, 1e-4))]
    # Both are noisy, so they shrink toward the usual; but a rare class needs its high bar.
    return float(max((2 * _USUAL_VOTE + by_share + by_finds) / 4, by_finds - 0.05))
