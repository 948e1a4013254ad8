"""The ids by which users know nodes and elements."""

from functools import cached_property

import numpy as np

from avatar.threads import cached_once


class Numbering:
    """The distinct ids of `count` things, which are 1, 2, 3… unless they are given."""

    def __init__(self, count: int, ids: np.ndarray | None = None) -> None:
        self._count = count
        self._ids = None if ids is None or not count else np.asarray(ids, np.int64)

    @property
    def is_plain(self) -> bool:
        """Whether the ids are 1, 2, 3…"""
        ids = self._ids
        return ids is None or (ids[0] == 1 and ids[-1] == self._count and self._ascend)

    def ids_of(self, indices: np.ndarray) -> np.ndarray:
        return np.asarray(indices, np.int64) + 1 if self._ids is None else self._ids[indices]

    def find(self, ids: np.ndarray) -> np.ndarray:
        """The index of each id, or -1 where there is none."""
        ids = np.asarray(ids, np.int64)
        if self._ids is None or self.is_plain:
            return np.where((ids >= 1) & (ids <= self._count), ids - 1, -1)
        order, ascending = (None, self._ids) if self._ascend else self._sorted
        indices = np.minimum(np.searchsorted(ascending, ids), self._count - 1)
        if order is not None:
            indices = order[indices]
        return np.where(self._ids[indices] == ids, indices, -1)

    def between(self, low: int, high: int) -> np.ndarray:
        """The indices of the ids from `low` to `high`, both included."""
        if self._ids is None:
            return np.arange(min(max(low - 1, 0), self._count), min(high, self._count))
        order, ascending = self._sorted
        return order[np.searchsorted(ascending, low) : np.searchsorted(ascending, high, "right")]

    @cached_property
    def _ascend(self) -> bool:
        return self._ids is None or bool((self._ids[1:] > self._ids[:-1]).all())

    @cached_once
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        ids = self.ids_of(np.arange(self._count))
        order = np.argsort(ids, kind="stable")
        return order, ids[order]
