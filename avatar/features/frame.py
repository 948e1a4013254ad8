"""One window of one step, on which terms are computed at most once."""

import threading
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np

from avatar.data import Dataset, Group, Window
from avatar.errors import blaming
from avatar.features.operators import operator_of
from avatar.features.terms import Term

Value = TypeVar("Value")


class Frame:
    """`frame[term]` is float32: (sites,) for a scalar, (3, sites) or (9, sites) for a group.

    The arrays are shared, so never write to one. Frames of successive steps run on different
    threads, and one that needs its predecessor's value waits for just that value.
    """

    def __init__(
        self,
        dataset: Dataset,
        step: int,
        window: Window,
        bindings: Mapping[str, str | Group],
        previous: "Frame | None" = None,
        dtype: type | None = np.float32,
    ) -> None:
        self.dataset, self.step, self.window, self.previous = dataset, step, window, previous
        self.geometry: Any = window.geometry
        self._bindings, self._dtype = bindings, dtype
        self._values: dict[Hashable, Any] = {}
        self._kept: set[Hashable] = set()
        self._locks: dict[Hashable, threading.Lock] = {}

    def __getitem__(self, term: Term) -> np.ndarray:
        return self.shared(term, lambda: self._compute(term))

    def shared(self, key: Hashable, make: Callable[[], Value], keep: bool = False) -> Value:
        """An intermediate result, made once per frame. `keep` it if the next step will ask too."""
        if keep:
            self._kept.add(key)
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = make()
            return self._values[key]

    def image(self, term: Term) -> np.ndarray:
        """On a grid, the term's values in the shape of the window."""
        values = self[term]
        return values.reshape(values.shape[:-1] + self.geometry.shape)

    def before(self, term: Term) -> np.ndarray | None:
        """The term one step earlier, from the nearest site if the mesh changed; `None` at first."""
        previous = self.previous
        if previous is None:
            return None
        if self.dataset.geometry(previous.step) is self.dataset.geometry(self.step):
            return previous[term]
        return previous[term][..., self.shared("nearest", lambda: self._nearest(previous))]

    def per_time(self, added: np.ndarray) -> np.ndarray:
        """What was added since the step before, as a rate: 0 at first, NaN if no time passed."""
        if self.step == 0 or not self.dataset.temporal:
            return np.where(np.isnan(added), added, 0)
        elapsed = float(self.dataset.times[self.step] - self.dataset.times[self.step - 1])
        return added / (elapsed if elapsed > 0 else np.nan)

    def whole(self) -> "Frame":
        """The frame of the whole step, which may be this one."""
        geometry = self.dataset.geometry(self.step)
        if self.geometry.size == geometry.size:
            return self

        def widen() -> Frame:
            previous = self.previous
            previous = previous and previous.whole()
            window = Window(geometry)
            return Frame(self.dataset, self.step, window, self._bindings, previous, self._dtype)

        return self.shared("whole", widen, keep=True)

    def field_name(self, term: Term) -> str:
        """What this dataset calls a field that a term names."""
        bound = self._bindings.get(term.name, term.name)
        return bound if isinstance(bound, str) else term.name

    def retire(self, kept: Collection[Term]) -> None:
        """Free all but what the next step needs."""
        self.previous = None
        self._kept.update(kept)
        if whole := self._values.get("whole"):
            whole.retire(kept)
        for key in set(self._values) - self._kept:
            with self._locks[key]:
                self._values.pop(key, None)

    def _compute(self, term: Term) -> np.ndarray:
        if term.args:
            operator = operator_of(term)
            if operator.whole and self.whole() is not self:
                return self.window.take(self.whole()[term])
            with np.errstate(all="ignore"), blaming(self.dataset.path, f"cannot compute {term}"):
                values: np.ndarray = np.ascontiguousarray(
                    operator.compute(self, *term.args), self._dtype or float
                )
                return values.reshape(self.geometry.size)
        bound = self._bindings.get(term.name) or self.dataset.groups.get(term.name, term.name)
        if isinstance(bound, str):
            return self._read(bound)
        rows = np.empty((len(bound.components), self.geometry.size), self._dtype or float)
        for row, name in zip(rows, bound.components, strict=True):
            row[:] = self._read(name) if name else 0
        return rows

    def _read(self, field: str) -> np.ndarray:
        def read() -> np.ndarray:
            with np.errstate(over="ignore"), blaming(self.dataset.path):
                values = self.dataset.read_window(self.step, field, self.window)
                exact = values.dtype if values.dtype in (np.float32, np.float64) else float
                return np.require(values, self._dtype or exact, ["C", "W"])

        return self.shared(("field", field), read)

    def _nearest(self, previous: "Frame") -> np.ndarray:
        from scipy.spatial import KDTree

        old, new = (f.geometry.positions(np.arange(f.geometry.size)) for f in (previous, self))
        return np.asarray(KDTree(old).query(new)[1])
