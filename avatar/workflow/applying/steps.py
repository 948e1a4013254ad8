"""Searching a run of steps into a store."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from avatar.data import Dataset
from avatar.findings.store import Store
from avatar.rules import Model
from avatar.rules.search import Searcher


class Summary(NamedTuple):
    """All that a step leaves in memory."""

    counts: np.ndarray
    fired: np.ndarray
    spans: np.ndarray


def search_into(
    store: Store,
    model: Model,
    dataset: Dataset,
    steps: Sequence[int],
    rename: dict[str, str],
    workers: int | None,
    tick: Callable[[float], None] | None = None,
) -> Iterator[Summary]:
    """The work on a run of steps, the same on threads and on a cluster."""
    for found in Searcher(model, dataset, rename, workers).search(steps, tick=tick):
        store.save(found.step, levels=found.levels, grades=found.grades)
        yield Summary(found.counts, found.fired, found.spans)
