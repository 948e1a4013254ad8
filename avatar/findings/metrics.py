"""How well predicted levels match labelled ones."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from avatar.data import Geometry
from avatar.labels import Levels

#: The ways in which a predicted level can disagree with a labelled one.
OUTCOMES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "missed": lambda truth, predicted: (truth > 0) & (predicted == 0),
    "false": lambda truth, predicted: (truth == 0) & (predicted > 0),
    "wrong": lambda truth, predicted: truth != predicted,
}


@dataclass
class Confusion:
    """`matrix[labelled, predicted]`, summed over the steps that are added to it."""

    levels: Levels
    matrix: np.ndarray = field(init=False)
    #: Labelled regions that were found or missed, and predicted regions with only low labels.
    regions: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        self.matrix = np.zeros((len(self.levels),) * 2, np.int64)
        self.regions = {"found": 0, "missed": 0, "false": 0}

    def add(
        self, truth: np.ndarray, predicted: np.ndarray, geometry: Geometry | None = None
    ) -> None:
        """Count the sites where both have a level; with a `geometry`, count regions too."""
        known, size = (truth >= 0) & (predicted >= 0), len(self.levels)
        cells = truth[known].astype(np.int32) * size + predicted[known]
        self.matrix += np.bincount(cells, minlength=size * size).reshape(size, size)
        if geometry is None or not geometry.dimension:
            return
        hit = (truth > 0) & (predicted > 0)
        pieces, count = geometry.components(truth > 0)
        found = np.count_nonzero(np.bincount(pieces[hit]))
        self.regions["found"] += int(found)
        self.regions["missed"] += int(count - found)
        pieces, _ = geometry.components(predicted > 0)
        judged = np.count_nonzero(np.bincount(pieces[known & (predicted > 0)]))
        self.regions["false"] += int(judged - np.count_nonzero(np.bincount(pieces[hit])))

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.matrix) / max(self.matrix.sum(), 1))

    def scores(self, members: slice) -> dict[str, Any]:
        """Precision, recall and F1 of a range of levels taken as one."""
        right = int(self.matrix[members, members].sum())
        labelled, predicted = int(self.matrix[members].sum()), int(self.matrix[:, members].sum())
        return {
            "precision": right / max(predicted, 1),
            "recall": right / max(labelled, 1),
            "f1": 2 * right / max(labelled + predicted, 1),
            "support": labelled,
        }

    def to_json(self) -> dict[str, Any]:
        per_level = {name: self.scores(slice(k, k + 1)) for k, name in enumerate(self.levels.names)}
        return {
            "confusion": self.matrix.tolist(),
            "accuracy": self.accuracy,
            "levels": per_level,
            "salient": self.scores(slice(1, None)) if self.levels.ordered else None,
            "regions": self.regions if any(self.regions.values()) else None,
        }
