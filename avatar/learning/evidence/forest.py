"""The look of each level: a forest of extremely randomised trees on the painted rows."""

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from avatar.learning import tuning
from avatar.learning.sample import Sample, draw
from avatar.threads import in_order


def forest_votes(
    sample: Sample, folds: np.ndarray, strokes: int, workers: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Votes as (levels, rows): by the trees that did not see a row's fold, and by all trees.

    The more `strokes` there are of each level, the finer the trees can afford to be.
    """
    rows = int(np.clip(strokes, *tuning.FOREST_ROWS_PER_LEVEL))
    leaf_rows = int(np.clip(rows / strokes, *tuning.FOREST_LEAF_ROWS))
    features = int(np.clip(2 * strokes**0.5, *tuning.FOREST_FEATURES))
    table = _scaled(sample.values)
    masses = _masses(sample)

    def votes_without(fold: int) -> np.ndarray:
        rng = np.random.default_rng(fold)
        shown = masses * (folds != fold)
        levels = np.flatnonzero(shown.any(axis=1))
        votes = np.zeros((len(sample), len(masses)))
        answers = np.eye(len(masses))[np.repeat(levels, rows)]
        for seed in rng.integers(2**31, size=tuning.FOREST_TREES if len(levels) > 1 else 0):
            bag = np.ravel([draw(shown[k], rows, rng) for k in levels])
            tree = ExtraTreeRegressor(
                min_samples_leaf=leaf_rows,
                max_features=min(features, table.shape[1]),
                random_state=seed,
            )
            with config_context(skip_parameter_validation=True):
                tree.fit(table[bag], answers, check_input=False)
            votes += tree.tree_.predict(table)[:, :, 0]
        return votes / tuning.FOREST_TREES

    votes = np.array(list(in_order(votes_without, range(max(folds.max() + 1, 2)), workers)))
    return votes[folds, np.arange(len(sample))].T, votes.mean(axis=0).T


def _masses(sample: Sample) -> np.ndarray:
    """(levels, rows). Small regions count for more than their size, and the background as low."""
    painted = np.flatnonzero(sample.levels >= 0)
    regions = sample.regions[painted]
    weights = sample.weights[painted]
    sizes = np.bincount(regions, weights)
    masses = np.zeros((sample.levels.max() + 1, len(sample)))
    masses[sample.levels[painted], painted] = weights / np.sqrt(sizes[regions])
    background = sample.weights * (sample.levels < 0)
    masses[0] *= (1 - tuning.BACKGROUND_SHARE) / max(masses[0].sum(), 1)
    masses[0] += tuning.BACKGROUND_SHARE * background / max(background.sum(), 1)
    return masses


def _scaled(values: np.ndarray) -> np.ndarray:
    """(rows, features) from 0 to 1 but for outliers, and below 0 where missing. Random cuts carry
    over to new scenes better when they are even in the values than when even in their ranks."""
    table = np.empty(values.shape[::-1], np.float32)
    for feature, column in enumerate(values):
        finite = np.sort(column[np.isfinite(column)])
        outliers = len(finite) // 1000
        low, high = finite[[outliers, -1 - outliers]] if len(finite) else (0, 0)
        table[:, feature] = (np.clip(column, low, high) - low) / (high - low or 1)
    return np.nan_to_num(table, copy=False, nan=-0.1)
