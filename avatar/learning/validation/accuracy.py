"""The F1 that a user can expect: measured on complete labels, and else estimated from strokes."""

import numpy as np

from avatar.learning import tuning
from avatar.learning.evidence.targets import Targets
from avatar.learning.folds import fairest
from avatar.learning.sample import Sample, SampledStroke, Way
from avatar.rules.provenance import HeldOut


def hold_out(sample: Sample, targets: Targets) -> tuple[np.ndarray, str] | None:
    """About a quarter of the rows, as unlike the rest as can be arranged, and what they are."""
    places = fairest(sample, *sample.blocks())
    folds = places.folds(4)
    hidden = folds == (folds.max() + 1) // 2
    for part in (hidden, ~hidden):
        is_salient = sample.levels[part & targets.sure] > targets.lowest
        if is_salient.all() or not is_salient.any():
            return None
    return hidden, f"held-out {places.unit}"


def measure(said: np.ndarray, hidden: Sample, targets: Targets, method: str) -> HeldOut:
    """Of the levels `said` at sure rows. The range is a Bayesian bootstrap over blocks of space."""
    rng = np.random.default_rng(0)
    blocks = hidden.blocks()[0] % tuning.POSTERIOR_DRAWS
    resampling = rng.exponential(size=(blocks.max() + 1, tuning.POSTERIOR_DRAWS))
    draws = []
    for level in np.unique(hidden.levels[hidden.levels > targets.lowest]):
        is_meant = hidden.levels == level
        masks = [is_meant & (said == level), said == level, is_meant]
        hits, found, meant = (np.bincount(blocks, hidden.weights * m) @ resampling for m in masks)
        draws.append(_scores(hits, found, meant) * _reliability(is_meant.sum(), 0, rng))
    return _summary(np.array(draws), method, complete=True)


def estimate(said: np.ndarray, sample: Sample, targets: Targets) -> HeldOut:
    """Of the levels `said` at all rows, against each draw from the posterior. The posterior takes
    some hypothesis to be right, so this is marked down by its Brier score on the strokes."""
    rng = np.random.default_rng(0)
    few = sample.take(targets.inferred)
    weights = targets.weights[targets.inferred]
    draws = []
    for level, posterior in targets.posteriors.items():
        question = targets.questions[targets.asked.index(level)]
        found = weights * question[said[targets.inferred]]
        hits, meant = (posterior.marks @ np.column_stack([found, weights])).T
        belief = posterior.held_out_marks.mean(axis=0)
        # An accepted region was the avatar's own idea, and so is no test of it.
        tests = [s for s in few.strokes if s.way is not Way.JUDGED or not question[s.level]]
        missed = sum((question[test.level] - belief[test.rows].mean()) ** 2 for test in tests)
        reliability = _reliability(len(tests) - missed, missed, rng)
        draws.append(_scores(hits, found.sum(), meant) * reliability)
    return _summary(np.array(draws), "how well it explains the strokes", complete=False)


def lift(said: np.ndarray, sample: Sample) -> float:
    """For the level that does best: how much more of its sites get it than of the others."""
    lifts = [0.0]
    for level in np.unique(sample.levels[sample.levels >= 0]):
        is_meant = sample.levels == level
        # The others may be mostly unpainted sites of this level, so try the painted ones alone too.
        for others in (~is_meant, ~is_meant & (sample.levels >= 0)):
            if others.any():
                recall = np.average(said == level, weights=sample.weights * is_meant)
                lifts.append(recall - np.average(said == level, weights=sample.weights * others))
    return float(max(lifts))


def contradicted(said: np.ndarray, sample: Sample) -> list[SampledStroke]:
    """The strokes made by hand that the levels `said` at all rows go against."""
    by_hand = (stroke for stroke in sample.strokes if stroke.way is not Way.IMPORTED)
    return [s for s in by_hand if np.mean(said[s.rows] == s.level) < tuning.CONFLICT]


def _reliability(passed: float, failed: float, rng: np.random.Generator) -> np.ndarray:
    """Draws of the share of tests like these that would be passed."""
    return rng.beta(passed + 1, failed + tuning.DOUBTED_STROKES, tuning.POSTERIOR_DRAWS)


def _scores(hits: np.ndarray, found: np.ndarray, meant: np.ndarray) -> np.ndarray:
    """Draws of precision, recall and F1."""
    totals = np.broadcast_arrays(found, meant, (found + meant) / 2)
    return np.asarray(hits / np.maximum(totals, 1e-9))


def _summary(draws: np.ndarray, method: str, complete: bool) -> HeldOut:
    """From (levels, scores, draws)."""
    precision, recall, f1 = draws.mean(axis=(0, 2)).round(3).tolist()
    low, high = np.quantile(draws[:, 2].mean(axis=0), tuning.RANGE).round(3).tolist()
    return HeldOut(method, precision, recall, f1, complete, min(low, f1), max(high, f1))
