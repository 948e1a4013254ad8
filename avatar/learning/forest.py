"""A forest of randomised trees: a smooth judge for when the painted sites are few and alike."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from avatar.learning.sample import Sample, draw

FOLDS = 3


@dataclass(frozen=True)
class Forest:
    trees: list[ExtraTreeRegressor]

    @classmethod
    def fit(
        cls,
        table: np.ndarray,
        targets: np.ndarray,
        masses: np.ndarray,
        size: int,
        rows: int,
        seed: int,
        leaf: int = 8,
    ) -> "Forest":
        """`table` is (rows, features) in float32. Each tree sees `rows` rows, drawn by `masses`."""
        rng, trees = np.random.default_rng(seed), []
        with config_context(skip_parameter_validation=True):
            for state in rng.integers(2**31, size=size).tolist():
                bag = draw(masses, rows, rng)
                tree = ExtraTreeRegressor(
                    min_samples_leaf=leaf, max_features=0.35, random_state=state
                )
                trees.append(tree.fit(table[bag], targets.T[bag].astype(float), check_input=False))
        return cls(trees)

    def votes(self, table: np.ndarray) -> np.ndarray:
        """(questions, rows), from 0 to 1."""
        votes = [tree.tree_.predict(table).reshape(len(table), -1) for tree in self.trees]
        return np.mean(votes, axis=0).T


def balanced(weights: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Weights under which yes and no count the same."""
    yes, no = weights * target, weights * (1 - target)
    return yes / max(yes.sum(), 1e-9) + no / max(no.sum(), 1e-9)


def folds_of(
    sample: Sample, known: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, str] | None:
    """By step or image if every fold then leaves both answers to learn from; else by stroke."""
    steps = np.unique(sample.steps, return_inverse=True)[1]
    for folds, method in (
        (steps % FOLDS, "held-out steps"),
        (sample.stroke_folds(FOLDS), "held-out strokes"),
    ):
        sides = [np.unique(folds[known & (target == answer)]) for answer in (0, 1)]
        if min(map(len, sides)) >= 2 and len(np.union1d(*sides)) == FOLDS:
            return folds, method
    return None
