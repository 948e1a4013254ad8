"""Holding labels out. Each row gets a place from 0 up to 1, and a fold is a range of places."""

from dataclasses import dataclass

import numpy as np

from avatar.learning.sample import Sample


@dataclass(frozen=True)
class Places:
    """Rows that are near copies share a place. `unit` says what those are, such as "steps"."""

    of_rows: np.ndarray
    unit: str

    @property
    def count(self) -> int:
        return len(np.unique(self.of_rows))

    def folds(self, count: int) -> np.ndarray:
        """Each row's fold, from 0."""
        return np.floor(self.of_rows * min(count, self.count) + 1e-9).astype(int)


def in_turn(units: np.ndarray, name: str) -> Places:
    """Units in their own order, so that a fold is a block of them."""
    distinct, numbers = np.unique(units, return_inverse=True)
    return Places(numbers / len(distinct), name)


def stratified(units: np.ndarray, levels: np.ndarray, name: str) -> Places:
    """Units shuffled, so that every fold has a like share of those of each top level."""
    numbers = np.unique(units, return_inverse=True)[1]
    top_levels = np.full(numbers.max() + 1, levels.min(), int)
    np.maximum.at(top_levels, numbers, levels.astype(int))
    places = np.empty(len(top_levels))
    for level in np.unique(top_levels):
        members = np.random.default_rng(0).permutation(np.flatnonzero(top_levels == level))
        places[members] = np.arange(len(members)) / len(members)
    return Places(places[numbers], name)


def fairest(sample: Sample, units: np.ndarray, name: str) -> Places:
    """Blocks of steps if several have salient labels, since those differ most; else the `units`."""
    salient_steps = np.unique(sample.steps[sample.levels > 0])
    if len(salient_steps) < 2:
        return stratified(units, sample.levels, name)
    return in_turn(np.searchsorted(salient_steps[1:], sample.steps, side="right"), "blocks of time")
