"""How well predicted levels match labelled ones."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from avatar.data import Geometry
from avatar.findings.regions import pieces_of
from avatar.labels import Labels, Levels
from avatar.labels.levels import UNPAINTED
from avatar.labels.painting import Painting, partly_painted

#: The ways in which a predicted level can disagree with a labelled one.
OUTCOMES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "missed": lambda truth, predicted: (truth > 0) & (predicted == 0),
    "false": lambda truth, predicted: (truth == 0) & (predicted > 0),
    "wrong": lambda truth, predicted: truth != predicted,
}


def hits(truth: np.ndarray, predicted: np.ndarray, ordered: bool) -> np.ndarray:
    """Where something was rightly found: at any salient level or as the right class."""
    return (truth > 0) & ((predicted > 0) if ordered else (predicted == truth))


class Scores(TypedDict):
    """`support` counts the labelled sites."""

    precision: float
    recall: float
    f1: float
    support: int


class ConfusionJson(TypedDict):
    """`confusion[labelled][predicted]`. `salient` takes all the salient levels as one."""

    confusion: list[list[int]]
    accuracy: float
    levels: dict[str, Scores]
    salient: Scores | None
    regions: dict[str, int] | None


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
        known = (truth >= 0) & (predicted >= 0)
        size = len(self.levels)
        cells = truth[known].astype(np.int32) * size + predicted[known]
        self.matrix += np.bincount(cells, minlength=size * size).reshape(size, size)
        if geometry is None or not geometry.dimension:
            return
        ordered = self.levels.ordered
        hit = hits(truth, predicted, ordered)
        pieces, count = pieces_of(geometry, truth, ordered)
        found = np.count_nonzero(np.bincount(pieces[hit]))
        self.regions["found"] += int(found)
        self.regions["missed"] += int(count - found)
        pieces, _ = pieces_of(geometry, predicted, ordered)
        judged = np.count_nonzero(np.bincount(pieces[known & (predicted > 0)]))
        self.regions["false"] += int(judged - np.count_nonzero(np.bincount(pieces[hit])))

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.matrix) / max(self.matrix.sum(), 1))

    def scores(self, members: slice) -> Scores:
        """Precision, recall and F1 of a range of levels taken as one."""
        right = int(self.matrix[members, members].sum())
        labelled = int(self.matrix[members].sum())
        predicted = int(self.matrix[:, members].sum())
        return {
            "precision": right / max(predicted, 1),
            "recall": right / max(labelled, 1),
            "f1": 2 * right / max(labelled + predicted, 1),
            "support": labelled,
        }

    def to_json(self) -> ConfusionJson:
        per_level = {name: self.scores(slice(k, k + 1)) for k, name in enumerate(self.levels.names)}
        return {
            "confusion": self.matrix.tolist(),
            "accuracy": self.accuracy,
            "levels": per_level,
            "salient": self.scores(slice(1, None)) if self.levels.ordered else None,
            "regions": self.regions if any(self.regions.values()) else None,
        }


def labelled_f1(
    labels: Labels, steps: Collection[int], levels_at: Callable[[int], np.ndarray]
) -> float | None:
    """The F1 of what was found, on those of the `steps` whose labels are whole; else `None`."""
    painting = Painting(labels)
    listed = set(painting.steps).difference(partly_painted(labels)).intersection(steps)
    whole = [step for step in listed if not _holds_mere_examples(labels, step)]
    right = 0
    total = 0
    for step in whole:
        truth = painting.levels_at(step)
        found = levels_at(step)
        right += int(np.count_nonzero(hits(truth, found, labels.levels.ordered)))
        total += int(np.count_nonzero((truth > 0) & (found >= 0)))
        total += int(np.count_nonzero((found > 0) & (truth >= 0)))
    return round(2 * right / total, 4) if total else None


def _holds_mere_examples(labels: Labels, step: int) -> bool:
    """Whoever lists some low sites, and not all, does not mean that the rest is low."""
    if step in labels.reviewed:
        return False
    painted = labels.painted(step)
    return bool((painted == 0).any() and (painted == UNPAINTED).any())
