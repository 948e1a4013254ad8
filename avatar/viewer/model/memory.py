"""What the viewer keeps at hand, within bounds."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from avatar.data import Cache, Dataset
from avatar.errors import blaming
from avatar.features import Evaluator, parse

_BYTES = 100 * 2**20
#: The bands of one picture stay, whatever their size.
_BANDS = 3


class Memo:
    """The last value under each name, made anew when what it depends on has changed."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, Any]] = {}

    def __call__[Value](self, name: str, inputs: object, make: Callable[[], Value]) -> Value:
        if name not in self._kept or self._kept[name][0] != inputs:
            self._kept[name] = inputs, make()
        return self._kept[name][1]


class Values:
    """Fields and derived features by their text. The least recently shown are dropped first."""

    def __init__(self, dataset: Dataset, most_bytes: int = _BYTES) -> None:
        self._dataset = dataset
        self._most_bytes = most_bytes
        self._kept: Cache[np.ndarray] = Cache(most_bytes, least=_BANDS)
        # An evaluator that is kept carries a history on from its last step.
        self._evaluator = lru_cache(_BANDS)(
            lambda text: Evaluator(dataset, [parse(text)], dtype=None)
        )

    def __call__(self, step: int, text: str) -> np.ndarray:
        return self._kept.get((step, text), lambda: self._compute(step, text))

    @property
    def nbytes(self) -> int:
        return self._kept.held

    def clear(self) -> None:
        self._kept.clear()
        self._evaluator.cache_clear()

    def _compute(self, step: int, text: str) -> np.ndarray:
        term = parse(text)
        if term.args or term.name not in self._dataset.fields:
            return self._evaluator(text).columns(step)[0]
        with blaming(self._dataset.path):
            values = self._dataset.read(step, term.name)
        return _narrowed(values) if values.nbytes > self._most_bytes / _BANDS else values


def _narrowed(values: np.ndarray) -> np.ndarray:
    """The bands of a large picture mostly fit in a byte or two."""
    for kind in (np.uint8, np.uint16):
        with np.errstate(invalid="ignore"):
            if np.array_equal(narrow := values.astype(kind), values):
                return narrow
    return values
