"""Many tiny trees on small balanced bags. They cannot memorise a stroke, so they generalise it."""

from dataclasses import dataclass

import numpy as np

from avatar.learning import trees
from avatar.learning.binning import cover
from avatar.learning.sample import draw
from avatar.threads import in_order

# Mostly few features per split, so that every feature which tells gets a say.
_SHAPES = [(leaves, share) for leaves in (2, 3, 4, 8) for share in (0.1, 0.1, 0.5)]
_YES_ROWS, _NO_ROWS = 300, 900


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
        seed: int,
        workers: int | None,
        odds: float = 1,
    ) -> "Jury":
        """`yes` and `no` weigh the rows on each side; in all, yes weighs `odds` times no."""
        rng, count = np.random.default_rng(seed), len(_SHAPES)
        sides = [
            rng.permutation(draw(masses, rows * count, rng)).reshape(count, rows)
            for masses, rows in ((yes, _YES_ROWS), (no, _NO_ROWS))
        ]
        targets = np.arange(_YES_ROWS + _NO_ROWS) < _YES_ROWS
        weights = np.where(targets, odds * _NO_ROWS / _YES_ROWS, 1.0)

        def grow(index: int) -> list[trees.Node]:
            (leaves, share), rows = _SHAPES[index], np.concatenate([side[index] for side in sides])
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
