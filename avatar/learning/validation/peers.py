"""Standard models, for `evaluate --compare`."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from avatar.labels import DONT_KNOW
from avatar.learning.binning import Bins
from avatar.learning.sample import Sample, thin

#: Enough for the peers to level off, and few enough for the forest to be quick.
_ROWS = 30_000


def peer_predictions(
    sample: Sample, shown: np.ndarray, hidden: np.ndarray
) -> dict[str, np.ndarray]:
    """The levels of the `hidden` rows, by models fitted to those `shown`. Unpainted means low."""
    levels = np.maximum(sample.levels, 0)
    masses = sample.weights * (shown & (sample.levels != DONT_KNOW))
    interest = np.maximum(np.bincount(levels, masses), 1)[levels] ** -0.5
    rows, weights = thin(masses, interest, _ROWS, np.random.default_rng(0))
    ranks = Bins.of(sample.values, levels, np.zeros(len(sample.values)), None).codes
    known = np.ma.masked_invalid(sample.values[:, rows]).astype(float)
    centred = sample.values - known.mean(axis=1, keepdims=True)
    standard = np.ma.masked_invalid(centred / known.std(axis=1, keepdims=True)).filled(0)
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)
    models = {
        "one tree": (tree, ranks),
        "naive Bayes": (GaussianNB(), standard),
        "forest": (RandomForestClassifier(50, n_jobs=-1, random_state=0), ranks),
    }
    with np.errstate(all="ignore"):  # naive Bayes divides by zero on constant data
        return {
            name: model.fit(table[:, rows].T, levels[rows], weights).predict(table[:, hidden].T)
            for name, (model, table) in models.items()
        }
