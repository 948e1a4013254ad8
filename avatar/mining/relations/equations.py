"""From a panel to planes, and from planes to equations in the data's own units."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from avatar.data import Dataset
from avatar.errors import advice, listing
from avatar.features import Term
from avatar.features.terms import operand_text
from avatar.mining.panel import Panel
from avatar.mining.relations.bands import Plane
from avatar.mining.relations.definitions import Scrambled, may_be_identity
from avatar.mining.relations.search import find_planes
from avatar.mining.relations.space import Space
from avatar.mining.variables import Variable

log = logging.getLogger("avatar")
#: What laws of elasticity are written in.
FUNCTIONS = ("mises", "trace", "strain", "dilation")
#: So many of the panel's cells are searched.
ROWS = 8192
#: An expression has so many more digits than are worth reading.
_SPARE_DIGITS = 4
#: Beyond this, most sets of three variables would go untried.
_MOST_VARIABLES = 48


@dataclass(frozen=True)
class Equation:
    """A plane in the data's units."""

    target: Term
    coefficients: dict[Term, float]
    constant: float
    tolerance: float
    variables: list[Variable]
    #: Both sides, in each cell of a panel.
    observed: np.ndarray
    predicted: np.ndarray

    @property
    def holds(self) -> np.ndarray:
        return np.abs(self.observed - self.predicted) <= self.tolerance

    def some_cells(self, most: int) -> tuple[np.ndarray, ...]:
        """The indices of a sample of the cells in which both sides are known."""
        known = np.flatnonzero(~np.isnan(self.observed - self.predicted))
        return np.unravel_index(
            np.random.default_rng(0).permutation(known)[:most], self.observed.shape
        )

    @property
    def residual(self) -> str:
        return f"{operand_text(self.target)} - ({self._right_side(self._digits + _SPARE_DIGITS)})"

    def condition(self, dataset: Dataset) -> str:
        """The test that it holds. It is of the values at nodes, as they were fitted."""
        distance = f"abs({self.residual})"
        if any(not v.fields.isdisjoint(dataset.element_fields) for v in self.variables):
            distance = f"nodal({distance})"
        return f"{distance} <= {self.tolerance:.6g}"

    def _right_side(self, digits: int, with_constant: bool = True) -> str:
        parts = []
        for term, factor in self.coefficients.items():
            size = f"{abs(factor):.{digits}g}"
            product = operand_text(term) if size == "1" else f"{size} * {operand_text(term)}"
            parts.append(("+" if factor > 0 else "-") + product)
        parts += [f"{self.constant:+.{digits}g}"] if with_constant else []
        first, *rest = parts
        return " ".join([first.lstrip("+"), *(f"{part[0]} {part[1:]}" for part in rest)])

    @property
    def _digits(self) -> int:
        """How many the tolerance calls for."""
        largest = np.abs(self.observed[self.holds]).max(initial=abs(self.constant))
        return math.ceil(math.log10(largest / self.tolerance + 1)) + 1

    def __str__(self) -> str:
        digits = min(max(self._digits, 3), 6)
        right = self._right_side(digits, with_constant=abs(self.constant) > self.tolerance / 4)
        return f"{self.target} = {right}"


def find_equations(
    panel: Panel, variables: Sequence[Variable], values: Sequence[np.ndarray], quick: bool = False
) -> list[Equation]:
    """`values` has the panel's array for each variable. Those that hold most widely come first.

    A `quick` search starts from no more than three variables.
    """
    cells = np.flatnonzero(panel.valid)
    cells = np.random.default_rng(0).permutation(cells)[:ROWS]
    columns = [array.ravel()[cells] for array in values]
    space = Space.of(variables, columns, _places(panel, cells))

    def is_definition(plane: Plane) -> bool:
        equation = _equation(plane, space, variables, values)
        if not may_be_identity(equation.variables):
            return False
        first = panel.series[0]
        scrambled = replace(first, dataset=Scrambled(first.dataset))
        terms = [variable.term for variable in equation.variables]
        shuffled = dict(zip(terms, scrambled.values(terms), strict=True))
        arrays = [shuffled.get(variable.term, np.empty(0)) for variable in variables]
        by_definition = _equation(plane, space, variables, arrays).holds.mean()
        return bool(by_definition > equation.holds[panel.valid].mean() / 4)

    planes = find_planes(space, is_definition, quick)
    equations = [_equation(plane, space, variables, values) for plane in planes]
    return sorted(equations, key=lambda equation: -np.count_nonzero(equation.holds))


def limited(variables: list[Variable]) -> list[Variable]:
    """Without the last fields, if there are too many numeric variables. That is reported."""
    numeric = [variable for variable in variables if not variable.term.is_test]
    numeric.sort(key=lambda variable: not variable.term.args)
    if left_out := numeric[_MOST_VARIABLES:]:
        log.warning(
            "relations are sought among %d variables only, and not in %s; choose with %s",
            _MOST_VARIABLES,
            listing((variable.name for variable in left_out), 4),
            advice(python="exclude=", command="--exclude"),
        )
    return [variable for variable in variables if variable not in left_out]


def _places(panel: Panel, cells: np.ndarray) -> np.ndarray:
    """Where and when some cells are, in elements and steps. Other runs are far away."""
    if not panel.geometry.dimension:
        return np.empty((len(cells), 0))
    steps, columns = np.unravel_index(cells, panel.shape)
    positions = panel.positions[columns] / panel.geometry.element_size
    return np.column_stack([positions, steps, panel.owners[columns] * 1e9])


def _equation(
    plane: Plane, space: Space, variables: Sequence[Variable], values: Sequence[np.ndarray]
) -> Equation:
    axes = [space.axes[axis] for axis in plane.axes]
    target = space.axes[plane.target]
    factors = plane.normal / [axis.spread for axis in axes] * target.spread
    constant = plane.offset * target.spread + factors @ [axis.centre for axis in axes]
    others = {axis: -factor for axis, factor in zip(axes, factors, strict=True) if axis != target}
    return Equation(
        target=target.term(variables),
        coefficients={axis.term(variables): float(factor) for axis, factor in others.items()},
        constant=float(constant),
        tolerance=float(plane.tolerance * target.spread),
        variables=[variables[axis.variable] for axis in axes],
        observed=target.values(values),
        predicted=sum(factor * axis.values(values) for axis, factor in others.items()) + constant,
    )
