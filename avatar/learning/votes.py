"""Choosing how many votes make a site salient."""

import numpy as np

VOTES = np.linspace(0.04, 0.98, 48)


def above(votes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the rows above each of `VOTES`."""
    counts = np.bincount(np.searchsorted(VOTES, votes), weights, len(VOTES) + 1)
    return counts[::-1].cumsum()[-2::-1]


def peak(merits: np.ndarray) -> int:
    """The middle of a curve's peak, which a few strokes move far less than its very top."""
    if not merits.max() > 0:
        return len(merits) // 2
    mass = np.cumsum((merits / merits.max()) ** 10)
    return int(np.searchsorted(mass, mass[-1] / 2))
