"""Terms on some sites of one step, each computed at most once."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable
from typing import Any

import numpy as np

from avatar.data import Window
from avatar.errors import AvatarError, blaming
from avatar.features.arithmetic import TESTS, calculate, is_category
from avatar.features.bindings import COORDINATES, Bindings, BuiltIn, Stored
from avatar.features.operators import operator_of
from avatar.features.terms import Term


class TermValues(ABC):
    """`values[term]` is float32: (sites,) for a scalar, (3, sites) or (9, sites) for a group.

    The arrays are shared, between threads too, so never write to one.
    """

    def __init__(self, bindings: Bindings, step: int, window: Window, dtype: type | None) -> None:
        self.dataset = bindings.dataset
        self.step = step
        self.window = window
        self._bindings = bindings
        self._dtype = dtype
        self._values: dict[Hashable, Any] = {}
        self._kept: set[Hashable] = set()
        self._locks: dict[Hashable, threading.Lock] = {}

    def __getitem__(self, term: Term) -> np.ndarray:
        return self.shared(term, lambda: self._rounded(term))

    def shared[Value](self, key: Hashable, make: Callable[[], Value], keep: bool = False) -> Value:
        """An intermediate result, made once per frame. `keep` it if the next step will ask too."""
        if keep:
            self._kept.add(key)
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = make()
            return self._values[key]

    def exact(self, term: Term) -> np.ndarray:
        """A field, or arithmetic on fields, in the precision of the file."""
        if term.args and not operator_of(term).is_arithmetic:
            return self[term]
        source = term if term.args else self._bindings.source(term)
        if isinstance(source, tuple):
            zeros = np.zeros(self.window.geometry.size, np.float32)
            return np.array([self.exact(part) if part else zeros for part in source])
        if source != term:
            return self.exact(source)
        return self.shared(("exact", term), lambda: self._compute(term))

    def forget(self, needed: Collection[Hashable]) -> None:
        """Free all but these, and what the next step needs."""
        for key in set(self._values).difference(self._kept, needed):
            self.drop(key)

    def drop(self, key: Hashable) -> None:
        """Free one value. It is made again if anyone asks."""
        with self._locks.setdefault(key, threading.Lock()):
            self._values.pop(key, None)

    def _rounded(self, term: Term) -> np.ndarray:
        """The term in this frame's precision. Only the result is rounded, not its arithmetic."""
        source = term if term.args else self._bindings.source(term)
        if isinstance(source, tuple):
            zeros = np.zeros(self.window.geometry.size, self._dtype)
            return np.array([self[part] if part else zeros for part in source])
        if source != term:
            return self[source]
        values = self._values.get(("exact", term))
        if values is None:
            values = self._compute(term)
        with np.errstate(over="ignore"):
            return np.require(values, self._dtype, ["C", "W"])

    def _compute(self, term: Term) -> np.ndarray:
        if isinstance(term, Stored):
            with blaming(self.dataset.path):
                values = self._read(term.name)
            return values if values.dtype in (np.float32, np.float64) else self._floats(values)
        if isinstance(term, BuiltIn):
            return self._built_in(term.name)
        operator = operator_of(term)
        with np.errstate(all="ignore"), blaming(self.dataset.path, f"cannot compute {term}"):
            if operator.is_arithmetic:
                return self._arithmetic(term)
            values = np.asarray(operator.compute(self, *term.args), self._dtype or float)
            return values.reshape(self.window.geometry.size)

    def _floats(self, integers: np.ndarray) -> np.ndarray:
        fits = integers.itemsize <= 2 and self._dtype is not None
        return integers.astype(np.float32 if fits else float)

    def _built_in(self, name: str) -> np.ndarray:
        geometry = self.window.geometry
        if name == "time":
            return np.full(geometry.size, self.dataset.times[self.step])
        if name == "block":
            raise AvatarError("block can only be compared with a name, as in block == 'lid'")
        return geometry.positions(np.arange(geometry.size))[:, COORDINATES.index(name)]

    def _arithmetic(self, term: Term) -> np.ndarray:
        if term.name in TESTS and (judged := self._judged_on_elements(term)) is not None:
            return judged
        if term.name in ("==", "!=") and (matches := self._matches(*term.args)) is not None:
            return matches if term.name == "==" else 1 - matches
        if any(isinstance(argument, str) for argument in term.args):
            raise AvatarError(
                "quoted text can only follow FIELD == or FIELD !=; names take `backticks`"
            )
        operands = [self.exact(a) if isinstance(a, Term) else float(a) for a in term.args]
        values = calculate(term.name, operands)
        return values if values.ndim else np.full(self.window.geometry.size, values)

    def _matches(self, *sides: Term | float | str) -> np.ndarray | None:
        """Where a field has a category, if the two sides of a comparison are such a pair."""
        field, wanted = sides if isinstance(sides[0], Term) else sides[::-1]
        if not isinstance(field, Term) or field.args or not isinstance(wanted, str):
            return None
        stored = self.dataset.fields.get(self._bindings.field_name(field))
        return is_category(self.exact(field), stored.categories, wanted) if stored else None

    @abstractmethod
    def _read(self, field: str) -> np.ndarray: ...

    @abstractmethod
    def _judged_on_elements(self, test: Term) -> np.ndarray | None:
        """The outcome of a test, if it is not simply that of its operands at these sites."""
