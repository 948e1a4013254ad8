"""Learning from painting that covers only some of what interests the user.

Juries tell painted sites from unpainted ones, each without some of the strokes. If a stroke's
lookalikes are nearly all painted too, the labels are complete. If not, the lookalikes are taught
as salient, as far out as the held-out strokes reach.
"""

from dataclasses import replace

import numpy as np

from avatar.labels import UNPAINTED
from avatar.learning import trees
from avatar.learning.binning import cover
from avatar.learning.jury import BROAD, EVEN, STRICT, Jury, Panel, Temper
from avatar.learning.lesson import Lesson
from avatar.learning.sample import Sample, thin
from avatar.learning.votes import VOTES, above, peak
from avatar.rules.provenance import HeldOut

#: The share of its lookalikes that painting covers if it is complete, and at most if it is scant.
_COMPLETE, _SCANT = 0.75, 0.05
#: Painting under both of these may be just a dab or two.
_DAB_SITES, _DAB_SHARE = 500, 0.03
_TREE_ROWS = 3000
#: Strokes of low are corrections, so however small, they weigh this share of the salient sites.
_CORRECTION = 0.2


class Reach:
    """How far the salient strokes generalise. The curves have an entry for each of `VOTES`."""

    def __init__(self, panel: Panel, temper: Temper) -> None:
        weights, salient = panel.weights, panel.levels > 0
        self.verdict, painted = panel.judge(~salient, temper), float(weights @ salient)
        self.votes = self.verdict.votes.mean(axis=0)
        self.recall = above(self.verdict.unseen, weights[salient]) / painted
        found = np.maximum(
            np.mean([above(own, weights) for own in self.verdict.votes], axis=0), 1e-9
        )
        #: The share of what is found that is painted: precision, times the unknown coverage.
        self.purity = self.recall * painted / found
        self.lift = self.recall - found / weights.sum()
        self.coverage = float(np.max(self.purity, where=self.recall >= 0.3, initial=1e-9))
        #: The best F1 of all juries together, were the labels complete.
        self.fit = float(
            np.max(
                2 * above(self.votes, weights * salient) / (painted + above(self.votes, weights))
            )
        )

    def last_with(self, recall: float) -> int:
        """The most votes at which this share of the held-out strokes is still found."""
        return max(0, int(np.count_nonzero(self.recall >= recall)) - 1)

    def best(self, most: int) -> int:
        return min(most, peak(self.recall * self.purity))


def complete_painting(
    lesson: Lesson, sample: Sample, every: np.ndarray, general: list[int], workers: int | None
) -> Lesson:
    """The lesson with the unpainted lookalikes of the strokes filled in, if there are any.

    `every` has the codes of all features, but likeness is judged on the `general` ones alone.
    """
    if not (sample.levels == UNPAINTED).any():
        return lesson
    codes = every[general]
    panel = Panel.of(sample, lesson.sites, codes, workers)
    if (decision := _decide(panel, every.take(panel.rows, axis=1))) is None:
        return replace(
            lesson, weights=_stressed(lesson.weights, sample.levels == 0, sample.levels > 0, 20)
        )
    (reach, place), held_out = decision, None
    if len(reach.verdict.juries) > 1:
        precision = min(1.0, reach.purity[place] / reach.coverage)
        held_out = HeldOut.of("held-out strokes", precision, reach.recall[place], complete=False)
    alike, rejected = (
        reach.verdict.on(codes) > VOTES[place],
        (reach.votes > VOTES[place]) & (panel.levels == 0),
    )
    filled = _fill(lesson, sample.levels, codes, alike, panel, rejected)
    return replace(filled, held_out=held_out, inferred=True, evidence=1500)


def _decide(panel: Panel, codes: np.ndarray) -> tuple[Reach, int] | None:
    """The juries to follow and the place in `VOTES`; or `None`, to take the labels as they are."""
    reach = Reach(panel, STRICT)
    folds, place = len(reach.verdict.juries), reach.best(_place(0.58))
    # Juries can tell a dab or two from all else, so that says nothing of their completeness.
    painted = panel.weights @ (panel.levels > 0)
    is_ample = folds == 4 or painted > min(_DAB_SITES, _DAB_SHARE * panel.weights.sum())
    if folds > 1 and (reach.coverage >= _COMPLETE or (is_ample and reach.fit >= 0.9)):
        return None
    drawn = _tree_fit(panel, codes, reach.votes, leaves=8 if folds == 4 else 4)
    if drawn >= (0.82 if folds == 4 and painted > _DAB_SITES else 0.9):
        return None
    if folds < 4 or reach.purity[reach.last_with(0.85)] < _SCANT:
        # Few or small strokes share accidents, such as the side that faced the camera, which
        # holding some out cannot expose. Only the broadest likeness is to be trusted.
        reach = Reach(panel, BROAD)
        if folds == 1 and is_ample and reach.fit >= 0.7:
            return None
        place = reach.best(max(_place(0.44), reach.last_with(0.99) if folds > 2 else 0))
    return (reach, place) if reach.lift[place] >= 0.15 else None  # else everything looks alike


def _tree_fit(panel: Panel, codes: np.ndarray, likeness: np.ndarray, leaves: int) -> float:
    """The F1 of one small tree. Dabs end where the hand stopped, which no feature knows; so if a
    few conditions draw the border of the painting, the border is meant."""
    salient, weights = panel.levels > 0, panel.weights
    rivals = (likeness + 0.02) * ~salient
    interest = salient / (weights @ salient) + 2 * rivals / (weights @ rivals)
    rows, own = thin(weights, interest, _TREE_ROWS, np.random.default_rng(0))
    nodes = trees.grow(codes, rows, salient[rows], leaves, 0, own * (1.0 + salient[rows]), 1, 6)
    said = np.zeros(len(salient), bool)
    for leaf in (node for node in nodes if node.is_leaf and node.value > 0.5):
        said |= cover(leaf.box, codes)
    return float(2 * (weights @ (said & salient)) / (weights @ said + weights @ salient))


def _place(votes: float) -> int:
    return int(np.abs(VOTES - votes).argmin())


def _fill(
    lesson: Lesson,
    levels: np.ndarray,
    codes: np.ndarray,
    alike: np.ndarray,
    panel: Panel,
    rejected: np.ndarray,
) -> Lesson:
    """`alike` marks the sample's lookalikes, and `rejected` those of the panel painted low."""
    salient, added = levels > 0, alike & (levels == UNPAINTED)
    targets, weights = lesson.targets.copy(), lesson.sites.copy()
    weights[salient & ~alike] *= 2  # so that the rules still reach for what the juries missed
    if rejected.any():
        # What resembles the rejected sites more than any held-out stroke does goes with them.
        verdict = panel.judge(rejected, EVEN)
        added &= verdict.on(codes) >= min(0.3, float(np.quantile(verdict.unseen, 0.05)))
        weights = _stressed(weights, alike & (levels == 0), added | salient, 100)
    for target, level in zip(targets, lesson.asked, strict=True):
        if level > lesson.asked[0]:
            yes, no = (
                lesson.sites * side for side in (levels >= level, salient & (levels < level))
            )
            added &= Jury.fit(codes, yes, no, BROAD, 0, panel.workers).votes(codes) > 0.5
        target[added] = 1
    return replace(lesson, targets=targets, weights=weights)


def _stressed(weights: np.ndarray, low: np.ndarray, salient: np.ndarray, most: float) -> np.ndarray:
    factor = np.clip(_CORRECTION * (weights @ salient) / max(weights @ low, 1), 1, most)
    return np.where(low, np.float32(factor) * weights, weights)
