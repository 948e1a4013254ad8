"""Which sites get no level, because the data that the rules need is not there."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from avatar.data import Cache, Geometry, Window
from avatar.data.split import Section
from avatar.features import Frame
from avatar.rules.fields import UsedFields
from avatar.rules.model import Model

#: What netCDF puts where nothing was written.
_FILL = np.float32(9.969209968386869e36)
#: A feature beyond this was computed from a fill value.
_ABSURD = 1e30
_REFERENCE_BYTES = 2**26


class Gaps(NamedTuple):
    """Masks of a frame's sites. `lost` is where a field that should have a value has none."""

    unjudged: np.ndarray
    lost: np.ndarray


class GapFinder:
    """Tells values that a solver has lost from those that were never there.

    A field may be undefined on part of a model from the first step on, as on a rigid block. The
    rules still judge those sites by their other fields, unless the avatar never met such a gap.
    The missing cells of a table are ordinary values.
    """

    def __init__(self, model: Model, fields: UsedFields) -> None:
        self._model = model
        self._fields = fields
        self._initial: Cache[np.ndarray] = Cache(_REFERENCE_BYTES)
        conditions = [condition for rule in model.rules for condition in rule.conditions]
        calls = [part.name for term in model.recipe.terms for part in term.walk() if part.args]
        self._judges_blanks = "missing" in calls or any(test.missing for test in conditions)

    def find(self, frame: Frame, features: Sequence[np.ndarray], halo: int) -> Gaps | None:
        """`None` if nothing is missing. `features` are the terms' values, which see `halo` far."""
        fields = self._fields.values(frame)
        if not frame.window.geometry.dimension or all(map(is_surely_complete, fields)):
            return None
        missing = missing_in(fields)
        lost = (missing & ~self._undefined(frame, missing)).any(axis=0)
        unjudged = lost | missing[self._always_defined()].any(axis=0)
        if not self._judges_blanks:
            unjudged |= missing.all(axis=0)
        if halo and lost.any():
            spoiled = np.any([~(np.abs(values) < _ABSURD) for values in features], axis=0)
            unjudged |= spoiled & frame.window.geometry.grow(lost, halo)
        return Gaps(unjudged, lost)

    def _undefined(self, frame: Frame, missing: np.ndarray) -> np.ndarray:
        """Per field, the sites at which it is not expected to have a value."""
        dataset = frame.dataset
        geometry = dataset.geometry(frame.step)
        if not dataset.temporal:
            undefined = missing & _has_values(missing, frame.window, geometry)
        elif geometry is dataset.geometry(0):
            undefined = self._undefined_at_first(frame.window)
        else:
            had_gaps = self._undefined_at_first(Window(dataset.geometry(0))).any(1, keepdims=True)
            undefined = missing & had_gaps & _has_values(missing, frame.window, geometry)
        if (alive := frame.part.alive(frame.step)) is not None:
            # The elements that gave a node its value may have died, and others live on.
            bereft = frame.part.geometry(frame.step).touched_by(~alive)
            undefined = undefined | frame.part_window.take(bereft)
        return undefined

    def _undefined_at_first(self, window: Window) -> np.ndarray:
        bindings = self._fields.bindings

        def read() -> np.ndarray:
            missing = missing_in(self._fields.values(Frame(bindings, 0, window)))
            if isinstance(window, Section) and missing[:, window.core].all(axis=1).any():
                return np.asarray(missing & self._in_any_section)
            return np.asarray(missing & _has_values(missing, window, bindings.dataset.geometry(0)))

        place = window.number if isinstance(window, Section) else window.sites(np.arange(1)).item()
        return self._initial.get((isinstance(window, Section), place, window.geometry.size), read)

    @cached_property
    def _in_any_section(self) -> np.ndarray:
        """A column of whether each field has a value at the first step, on all of a split mesh."""
        bindings = self._fields.bindings
        assert bindings.dataset.split_mesh
        found = np.zeros((len(self._fields.names), 1), bool)
        for section in bindings.dataset.split_mesh.sections(1):
            missing = missing_in(self._fields.values(Frame(bindings, 0, section)))
            found |= ~missing[:, section.core].all(axis=1, keepdims=True)
            if found.all():
                break
        return found

    def _always_defined(self) -> list[bool]:
        """Per field, whether it had no gaps in training."""
        backgrounds = self._model.backgrounds
        return [
            bool(backgrounds)
            and not self._judges_blanks
            and all(name in run.fields and run.fields[name].complete for run in backgrounds)
            for name in self._fields.names
        ]


def _has_values(missing: np.ndarray, window: Window, whole: Geometry) -> np.ndarray:
    """A column of whether each field has any value. One tile, though, may well lie off the data."""
    is_tile = window.geometry.size < whole.size
    return np.asarray(~missing.all(axis=1, keepdims=True) | is_tile)


def is_surely_complete(values: np.ndarray) -> bool:
    """In one quick pass: NaN, infinity and the fill value all make the sum of squares fail."""
    with np.errstate(all="ignore"):
        return bool(np.einsum("i,i", values, values) < np.finfo(np.float32).max)


def missing_in(fields: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([~np.isfinite(values) | (values == _FILL) for values in fields])
