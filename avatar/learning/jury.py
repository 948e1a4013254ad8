"""Many tiny trees on small balanced bags. They cannot memorise a stroke, so they generalise it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avatar.labels import UNPAINTED
from avatar.learning import trees
from avatar.learning.binning import cover
from avatar.learning.sample import Sample, draw, thin
from avatar.threads import in_order

_YES_ROWS, _NO_ROWS = 300, 900
_FOLDS, _PANEL_ROWS = 4, 40_000


class Temper(NamedTuple):
    """A jury has a tree for each pair of a number of leaves and a share of features per split.
    Most shares are small, so that every feature which tells gets a say."""

    leaves: tuple[int, ...]
    shares: tuple[float, ...]
    odds: float  # the weight of yes against no


STRICT = Temper((2, 3, 4, 8), (0.1, 0.1, 0.5), 0.45)
EVEN = Temper((2, 3, 4, 8), (0.1, 0.1, 0.5), 1)
BROAD = Temper((2, 2, 3, 4), (0.1, 0.1, 0.3), 1)


@dataclass(frozen=True)
class Jury:
    leaves: list[trees.Node]
    size: int

    @classmethod
    def fit(
        cls,
        codes: np.ndarray,
        yes: np.ndarray,
        no: np.ndarray,
        temper: Temper,
        seed: int,
        workers: int | None,
    ) -> "Jury":
        """`yes` and `no` weigh the rows on each side."""
        shapes = [(leaves, share) for leaves in temper.leaves for share in temper.shares]
        rng, count = np.random.default_rng(seed), len(shapes)
        sides = [
            rng.permutation(draw(masses, rows * count, rng)).reshape(count, rows)
            for masses, rows in ((yes, _YES_ROWS), (no, _NO_ROWS))
        ]
        targets = np.arange(_YES_ROWS + _NO_ROWS) < _YES_ROWS
        weights = np.where(targets, temper.odds * _NO_ROWS / _YES_ROWS, 1.0)

        def grow(index: int) -> list[trees.Node]:
            (leaves, share), rows = shapes[index], np.concatenate([side[index] for side in sides])
            return trees.grow(
                codes, rows, targets, leaves, seed * count + index, weights, share, depth=6
            )

        grown = in_order(grow, range(count), workers)
        return cls([node for tree in grown for node in tree if node.is_leaf and node.value], count)

    def votes(self, codes: np.ndarray) -> np.ndarray:
        """Per row, from 0 to 1."""
        total = np.zeros(codes.shape[1], np.float32)
        for leaf in self.leaves:
            total += np.float32(leaf.value / self.size) * cover(leaf.box, codes)
        return total


class Verdict(NamedTuple):
    """Juries' votes that a row is like the salient strokes."""

    juries: list[Jury]
    votes: np.ndarray  # (juries, the panel's rows)
    unseen: np.ndarray  # per salient row, the vote of the jury that did not see its stroke

    def on(self, codes: np.ndarray) -> np.ndarray:
        return np.asarray(np.mean([jury.votes(codes) for jury in self.juries], axis=0))


@dataclass(frozen=True)
class Panel:
    """A bounded subset of the rows, on which juries are fitted and tried."""

    rows: np.ndarray
    codes: np.ndarray
    levels: np.ndarray
    weights: np.ndarray
    folds: np.ndarray
    workers: int | None

    @classmethod
    def of(
        cls, sample: Sample, sites: np.ndarray, codes: np.ndarray, workers: int | None
    ) -> "Panel":
        strata = sample.levels - UNPAINTED
        interest = np.bincount(strata) ** 0.5 / np.maximum(np.bincount(strata, sites), 1e-9)
        rows, weights = thin(sites, interest[strata], _PANEL_ROWS, np.random.default_rng(0))
        folds = sample.stroke_folds(_FOLDS)[rows]
        return cls(rows, codes.take(rows, axis=1), sample.levels[rows], weights, folds, workers)

    def judge(self, against: np.ndarray, temper: Temper) -> Verdict:
        """Tell the salient rows from those in the mask `against`, without each fold in turn."""
        salient, no = self.levels > 0, self.weights * against
        rounds, places = np.unique(self.folds[salient], return_inverse=True)
        shown = [salient & ((self.folds != fold) | (len(rounds) == 1)) for fold in rounds]
        juries = [
            Jury.fit(self.codes, self.weights * own, no, temper, seed, self.workers)
            for seed, own in enumerate(shown)
        ]
        votes = np.array([jury.votes(self.codes) for jury in juries])
        return Verdict(juries, votes, votes[places, np.flatnonzero(salient)])
