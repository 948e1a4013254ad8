"""One window of one step, with its geometry, the step before, and the whole step around it."""

from collections.abc import Callable, Collection
from functools import cached_property, reduce
from typing import Any

import numpy as np

from avatar.data import Geometry, Window
from avatar.data.geometry import Reduction
from avatar.data.split import Section
from avatar.errors import AvatarError
from avatar.features.arithmetic import LOGIC, calculate
from avatar.features.bindings import Bindings
from avatar.features.on_elements import ElementValues
from avatar.features.operators import operator_of
from avatar.features.overall import Summary
from avatar.features.terms import Term
from avatar.features.values import TermValues

#: Gives a summary, as earlier passes over a split mesh have gathered it for a frame.
Gathered = Callable[[Summary, "Frame"], Any]


class WholeStepNeededError(AvatarError):
    """A feature asked for the whole step, of which only a section is in memory."""


class Frame(TermValues):
    """`frame[term]` is float32: (sites,) for a scalar, (3, sites) or (9, sites) for a group.

    The arrays are shared, so never write to one. Frames of successive steps run on different
    threads, and one that needs its predecessor's value waits for just that value.
    """

    def __init__(
        self,
        bindings: Bindings,
        step: int,
        window: Window,
        previous: Frame | None = None,
        dtype: type | None = np.float32,
        gathered: Gathered | None = None,
    ) -> None:
        super().__init__(bindings, step, window, dtype)
        self.previous = previous
        #: The data that holds the window's elements, and the window's place in that.
        self.part, self.part_window = self.dataset.narrowed(window)
        self._gathered = gathered

    @property
    def geometry(self) -> Any:
        """The window's sites, joined by the elements that are alive at this step."""
        return self.shared("geometry", self._living, keep=True)

    @cached_property
    def intact(self) -> Any:
        """As `geometry`, but with the dead elements, so that it stays the same as they die."""
        return self._converted(self.window.geometry)

    @property
    def is_core(self) -> np.ndarray:
        """The mask of the window's sites that are not in its halo."""
        size = self.window.geometry.size
        core = self.window.crop(np.arange(size, dtype=np.int32))
        if len(core) == size:
            return np.ones(size, bool)
        mask = np.zeros(size, bool)
        mask[core] = True
        return mask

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

    def summary(self, summary: Summary) -> Any:
        """Of the whole step. The operator that asks must list it among its `summaries`."""
        if self._gathered:
            return self._gathered(summary, self)
        return self.shared(summary, lambda: summary.merge([summary.gather(self)]))

    def whole(self) -> Frame:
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
        values = whole.shared("elements", lambda: ElementValues(whole, whole.part))[term]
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

    def _compute(self, term: Term) -> np.ndarray:
        if term.args and (operator := operator_of(term)).whole:
            has_enough = operator.summaries and isinstance(self.window, Section)
            if not has_enough and self.whole() is not self:
                return self.window.take(self.whole()[term])
        return super()._compute(term)

    def _read(self, field: str) -> np.ndarray:
        values = self.dataset.read_window(self.step, field, self.window)
        if self.part.alive(self.step) is None or field in self.dataset.element_fields:
            return values
        # A node that has lost all its elements may fly off anywhere.
        valid = self.shared("valid", lambda: self.dataset.valid(self.step, self.window))
        return values if valid is None else np.where(valid, values, np.float32(np.nan))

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

    def _nearest(self, previous: Frame) -> np.ndarray:
        from scipy.spatial import KDTree

        old, new = (f.intact.positions(np.arange(f.intact.size)) for f in (previous, self))
        return np.asarray(KDTree(old).query(new)[1])
