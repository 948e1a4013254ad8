"""What stands out in data that has no labels yet."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

_CLUSTERS = 6


class Explorer:
    """Fitted to a (features, rows) sample. Distances are in robust spreads, on a log scale."""

    def __init__(self, values: np.ndarray) -> None:
        finite = [row[np.isfinite(row)].astype(float) for row in values]
        centres = [float(np.median(row)) if len(row) else 0.0 for row in finite]
        spreads = [
            np.abs(row - c).mean() if len(row) else 0
            for row, c in zip(finite, centres, strict=True)
        ]
        self._centres = np.array(centres, np.float32)[:, None]
        self._scales = np.array([1 / s if s > 1e-36 else 0 for s in spreads], np.float32)[:, None]
        points = self._standardise(values)
        with warnings.catch_warnings(
            action="ignore", category=ConvergenceWarning
        ):  # few distinct rows
            fitted = KMeans(min(_CLUSTERS, points.shape[1]), n_init=2, random_state=0).fit(points.T)
        shares = np.bincount(fitted.labels_) / points.shape[1]
        order = [cluster for cluster in np.argsort(shares, kind="stable") if shares[cluster]]
        self._means = fitted.cluster_centers_[order]
        #: All but the largest, smallest first: share of the rows, telling feature, whether high.
        self.clusters = [
            (float(shares[c]), *_extreme(mean))
            for c, mean in zip(order[:-1], self._means, strict=False)
        ]
        self.outlier_level = int(np.quantile(self.survey(values)[0], 0.99)) + 1

    def survey(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per row, how odd it is in 255ths, and its cluster."""
        points = self._standardise(values)
        nearness = self._means @ points - (self._means**2).sum(axis=1)[:, None] / 2
        oddness = np.minimum(40 * np.abs(points).max(axis=0), 255)
        return oddness.astype(np.uint8), nearness.argmax(axis=0).astype(np.uint8)

    def standout(self, row: np.ndarray) -> tuple[int, bool]:
        """The feature in which one row is oddest, and whether it is high there."""
        return _extreme(self._standardise(row[:, None])[:, 0])

    def _standardise(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):
            return np.nan_to_num(
                np.arcsinh((values - self._centres) * self._scales), posinf=0, neginf=0
            )


def _extreme(point: np.ndarray) -> tuple[int, bool]:
    feature = int(np.abs(point).argmax())
    return feature, bool(point[feature] > 0)
