"""One window of one step, on which terms are computed at most once."""

import re
import threading
from collections.abc import Callable, Collection, Hashable
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np

from avatar.data import Block, Geometry, Window
from avatar.data.geometry import Reduction
from avatar.data.split import Section
from avatar.errors import AvatarError, blaming, listing
from avatar.features.arithmetic import LOGIC, TESTS, calculate, is_category
from avatar.features.bindings import COORDINATES, Bindings, BuiltIn, Stored
from avatar.features.operators import operator_of
from avatar.features.overall import Overall, extremes_of, median_of, median_stride
from avatar.features.terms import Term, argument_text

Value = TypeVar("Value")
#: By term and step.
Overalls = dict[tuple[Term, int], Overall]
_BLOCK = BuiltIn("block")


class WholeStepNeededError(AvatarError):
    """A feature asked for the whole step, of which only a section is in memory."""


class Frame:
    """`frame[term]` is float32: (sites,) for a scalar, (3, sites) or (9, sites) for a group.

    The arrays are shared, so never write to one. Frames of successive steps run on different
    threads, and one that needs its predecessor's value waits for just that value.
    """

    def __init__(
        self,
        bindings: Bindings,
        step: int,
        window: Window,
        previous: "Frame | None" = None,
        dtype: type | None = np.float32,
        overalls: Overalls | None = None,
    ) -> None:
        self.dataset = bindings.dataset
        self.step = step
        self.window = window
        self.previous = previous
        #: The data that holds the window's elements, and the window's place in that.
        self.part, self.part_window = self.dataset.narrowed(window)
        self._bindings = bindings
        self._dtype = dtype
        self._overalls = overalls
        self._values: dict[Hashable, Any] = {}
        self._kept: set[Hashable] = set()
        self._locks: dict[Hashable, threading.Lock] = {}

    def __getitem__(self, term: Term) -> np.ndarray:
        return self.shared(term, lambda: self._rounded(term))

    @property
    def geometry(self) -> Any:
        """The window's sites, joined by the elements that are alive at this step."""
        return self.shared("geometry", self._living, keep=True)

    @cached_property
    def intact(self) -> Any:
        """As `geometry`, but with the dead elements, so that it stays the same as they die."""
        return self._converted(self.window.geometry)

    def shared(self, key: Hashable, make: Callable[[], Value], keep: bool = False) -> Value:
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
        return added / (elapsed * self._bindings.time_factor if elapsed > 0 else np.nan)

    def extremes(self, term: Term) -> tuple[np.floating, np.floating]:
        """The least and the greatest finite value in the step. See `Operator.overall_of`."""
        if self._overalls is not None:
            overall = self._overalls[term, self.step]
            return overall.least, overall.greatest
        return self.shared(("extremes", term), lambda: extremes_of(self[term]))

    def median(self, term: Term, exact: bool = False) -> np.floating:
        """Of the finite values in the step, or in an even sample of a large one. As `extremes`."""
        if self._overalls is not None:
            overall = self._overalls[term, self.step]
            return overall.exact_median if exact else overall.median
        values = self.exact(term) if exact else self[term]
        return median_of(values[:: median_stride(len(values))])

    def whole(self) -> "Frame":
        """The frame of the whole step, which may be this one."""
        if isinstance(self.window, Section):
            raise WholeStepNeededError(
                "a feature that only sometimes calls Frame.whole() must be declared whole=True"
            )
        geometry = self.dataset.geometry(self.step)
        if self.window.geometry.size == geometry.size:
            return self

        def widen() -> Frame:
            previous = self.previous
            previous = previous and previous.whole()
            return Frame(self._bindings, self.step, Window(geometry), previous, self._dtype)

        return self.shared("whole", widen, keep=True)

    def adjoining(self, term: Term, how: Reduction, with_dead: bool = False) -> np.ndarray:
        """At each site, the "max", "min" or "mean" of a term on the elements that meet there.

        A term that uses no element variable has only its value at the site.
        """
        if not self._bindings.element_fields(term):
            return self[term]
        whole = self if isinstance(self.window, Section) else self.whole()
        values = whole.shared("elements", lambda: _ElementFrame(whole))[term]
        if not with_dead and (alive := self.part.alive(self.step)) is not None:
            values = np.where(alive, values, np.float32(np.nan))
        return self.part_window.take(self.part.geometry(self.step).to_sites(values, how))

    def retire(self, kept: Collection[Term]) -> None:
        """Free all but what the next step needs."""
        self.previous = None
        self._kept.update(kept)
        if whole := self._values.get("whole"):
            whole.retire(kept)
        self.forget(())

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
        has_overall = operator.overall_of and isinstance(self.window, Section)
        if operator.whole and not has_overall and self.whole() is not self:
            return self.window.take(self.whole()[term])
        with np.errstate(all="ignore"), blaming(self.dataset.path, f"cannot compute {term}"):
            if operator.is_arithmetic:
                return self._arithmetic(term)
            values = np.asarray(operator.compute(self, *term.args), self._dtype or float)
            return values.reshape(self.window.geometry.size)

    def _floats(self, integers: np.ndarray) -> np.ndarray:
        fits = integers.itemsize <= 2 and self._dtype is not None
        return integers.astype(np.float32 if fits else float)

    def _read(self, field: str) -> np.ndarray:
        values = self.dataset.read_window(self.step, field, self.window)
        if self.part.alive(self.step) is None or field in self.dataset.element_fields:
            return values
        # A node that has lost all its elements may fly off anywhere.
        valid = self.shared("valid", lambda: self.dataset.valid(self.step, self.window))
        return values if valid is None else np.where(valid, values, np.float32(np.nan))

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

    def _judged_on_elements(self, test: Term) -> np.ndarray | None:
        """A test of element variables holds at the sites of the elements in which it holds."""
        if self._is_about_elements(test):
            return np.nan_to_num(self.adjoining(test, "max", with_dead=True))
        parts = test.operands("and")
        together = [part for part in parts if self._is_about_elements(part)]
        if len(together) < 2:
            return None
        joined = reduce(lambda left, right: Term("and", (left, right)), together)
        apart = [joined, *(part for part in parts if part not in together)]
        return reduce(lambda left, right: calculate("and", (left, right)), map(self.exact, apart))

    def _is_about_elements(self, test: Term) -> bool:
        if test.args and test.name in LOGIC:
            return all(map(self._is_about_elements, test.inputs))
        return bool(self._bindings.element_fields(test))

    def _living(self) -> Geometry:
        if self.part.alive(self.step) is None:
            return self.intact
        living = self.part.living(self.step)
        previous = self.previous
        same_window = previous and previous.window is self.window
        if previous and same_window and self.part.living(previous.step) is living:
            return previous.geometry  # keeps what kernels have worked out for it
        return self._converted(self.part_window.on(living).geometry)

    def _converted(self, geometry: Geometry) -> Geometry:
        factor = self._bindings.length_factor
        return geometry if factor == 1 else geometry.scaled(factor)

    def _nearest(self, previous: "Frame") -> np.ndarray:
        from scipy.spatial import KDTree

        old, new = (f.intact.positions(np.arange(f.intact.size)) for f in (previous, self))
        return np.asarray(KDTree(old).query(new)[1])


class _ElementFrame(Frame):
    """A step whose sites are its elements. What exists only at nodes is averaged to them."""

    def __init__(self, nodes: Frame) -> None:
        self._nodes = nodes
        self._mesh = nodes.window.geometry
        elements = Window(Geometry(self._mesh.element_count))
        super().__init__(nodes._bindings, nodes.step, elements, dtype=nodes._dtype)

    def _compute(self, term: Term) -> np.ndarray:
        if term == _BLOCK or self._bindings.element_fields(term):
            return super()._compute(term)
        return self._mesh.to_elements(self._nodes.exact(term).T).T

    def _read(self, field: str) -> np.ndarray:
        return self._nodes.part.read_elements(self.step, field)

    def _living(self) -> Geometry:
        return self.intact

    def _judged_on_elements(self, test: Term) -> np.ndarray | None:
        """Only settles that a block which lacks a variable passes no test of it."""
        if test.name not in ("!=", "not") or any(part.name == "missing" for part in test.walk()):
            return None
        fields = [leaf for leaf in self._bindings.element_fields(test) if leaf != _BLOCK]
        if not fields:
            return None
        opposite = self.exact(Term("==", test.args) if test.name == "!=" else test.inputs[0])
        lacking = np.logical_and.reduce([np.isnan(self.exact(field)) for field in fields])
        return np.where(lacking, np.float32(0), calculate("not", [opposite]))

    def _matches(self, *sides: Term | float | str) -> np.ndarray | None:
        field, wanted = sides if isinstance(sides[0], Term) else sides[::-1]
        if not isinstance(field, Term) or field.args or self._bindings.source(field) != _BLOCK:
            return super()._matches(*sides)
        blocks = self._mesh.blocks
        text = wanted if isinstance(wanted, str) else argument_text(wanted)
        chosen = [block.name.lower() == text.lower() for block in blocks]
        if not any(chosen):
            chosen = [_block_number(block) == text for block in blocks]
        if not any(chosen):
            names = listing(dict.fromkeys(block.name for block in blocks), 30)
            raise AvatarError(f"{self.dataset.path} has no block {text!r}; it has {names}")
        return np.repeat(np.array(chosen, np.float32), [len(block) for block in blocks])


def _block_number(block: Block) -> str | None:
    if block.id is not None:
        return str(block.id)
    ending = re.search(r"\d+$", block.name)
    return ending and ending[0]
