"""The rows in which planes are sought, freed of their units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avatar.features import Term
from avatar.mining.variables import Variable

#: A variable with fewer values names a state or a material. It has no slope.
_LEAST_DISTINCT = 6
#: The tails that are left out of a variable's spread.
_TAIL = 0.002
#: In spreads: no tolerance is finer than the first, and no variable matters beyond the second.
_FINEST = 1e-6
_COARSEST = 0.7
#: What arithmetic may add to the error of a stored number, in its last places.
_ROUND_OFF = 2
#: A pile of equal values counts as one from this share of the rows, and this number.
_PILE_SHARE = 0.02
_PILE_ROWS = 12


class Axis(NamedTuple):
    """A variable, or its logarithm, in which a power law is a plane."""

    variable: int
    is_log: bool
    is_expression: bool
    centre: float
    spread: float
    #: In spreads: the error of its stored values, and the least step between them.
    error: float
    step: float

    def term(self, variables: Sequence[Variable]) -> Term:
        term = variables[self.variable].term
        return Term("log", (term,)) if self.is_log else term

    def values(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """In the data's units."""
        values = columns[self.variable].astype(float)
        return np.log(np.where(values > 0, values, np.nan)) if self.is_log else values


@dataclass(frozen=True)
class Space:
    """Arrays are (axes, rows)."""

    axes: list[Axis]
    #: In spreads from the centre, and NaN where missing; and the same less what is explained.
    points: np.ndarray
    unexplained: np.ndarray
    #: The tolerance from which a value is just part of a pile, like the zeros of a body at rest.
    #: Whatever holds to that tolerance then says nothing of this variable.
    piling: np.ndarray
    #: Whether two axes may be in one relation.
    compatible: np.ndarray
    #: For each row: x, y, z and step, scaled alike. A table's rows have no such columns.
    places: np.ndarray

    @classmethod
    def of(
        cls, variables: Sequence[Variable], columns: Sequence[np.ndarray], places: np.ndarray
    ) -> Space:
        axes = [
            axis
            for is_log in (False, True)
            for index, values in enumerate(columns)
            if (axis := _axis(index, variables[index], values[~np.isnan(values)], is_log))
        ]
        shape = (len(axes), len(places))
        points = np.reshape([(a.values(columns) - a.centre) / a.spread for a in axes], shape)
        piling = np.reshape(list(map(_piling, points, axes, strict=True)), shape)
        compatible = np.array([[_are_compatible(a, b, variables) for a in axes] for b in axes])
        return cls(axes, points, points.copy(), piling, compatible, places)

    def explain(self, axis: int, rows: np.ndarray) -> None:
        """Set a variable aside in some rows, so that the search goes on among the rest."""
        self.unexplained[np.array(self.forms_of(axis))[:, None], rows] = np.nan

    def forms_of(self, axis: int) -> list[int]:
        """The axes of the same variable."""
        variable = self.axes[axis].variable
        return [index for index, other in enumerate(self.axes) if other.variable == variable]


def _axis(index: int, variable: Variable, values: np.ndarray, is_log: bool) -> Axis | None:
    """`None` for a variable that is constant, or has no logarithm. An expression is as it is."""
    if len(values) < _LEAST_DISTINCT or (is_log and (variable.is_expression or values.min() <= 0)):
        return None
    precision = float(np.finfo(values.dtype).eps)
    values = np.log(values.astype(float)) if is_log else values.astype(float)
    distinct = np.unique(values)
    low, centre, high = np.quantile(values, [_TAIL, 0.5, 1 - _TAIL])
    error = _ROUND_OFF * precision * max(abs(low), abs(high), float(is_log))
    if len(distinct) < _LEAST_DISTINCT or high - low <= _LEAST_DISTINCT * error:
        return None
    spread = (high - low) * np.std((np.clip(values, low, high) - centre) / (high - low))
    step = np.diff(distinct).min() / spread
    return Axis(
        index, is_log, variable.is_expression, centre, spread, max(error / spread, _FINEST), step
    )


def _piling(values: np.ndarray, axis: Axis) -> np.ndarray:
    """A value is in a pile at the width that holds half of what four times that width does."""
    known = np.flatnonzero(~np.isnan(values))
    order = known[np.argsort(values[known])]
    ascending = values[order]

    def within(width: float) -> np.ndarray:
        above = np.searchsorted(ascending, ascending + width)
        return above - np.searchsorted(ascending, ascending - width)

    widths = 4 * _COARSEST / 2.0 ** np.arange(24)
    widths = widths[widths > max(axis.step / 2, _FINEST)]
    counts = list(map(within, widths))
    least = max(_PILE_SHARE * len(known), _PILE_ROWS)
    piling = np.zeros(len(values))
    piling[known] = _COARSEST
    for width, near, wide in zip(widths[2:], counts[2:], counts, strict=False):
        piling[order[(near >= least) & (2 * near >= wide)]] = width / 2 if width > widths[-1] else 0
    return piling


def _are_compatible(first: Axis, second: Axis, variables: Sequence[Variable]) -> bool:
    """What we derived is never set against what it was derived from."""
    one = variables[first.variable]
    other = variables[second.variable]
    restates = (one.is_derived or other.is_derived) and bool(one.fields & other.fields)
    return first.is_log == second.is_log and one is not other and not restates
