"""Relations as users get them, with where and when they hold."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from avatar.data import Dataset, Steps, describe_steps
from avatar.features import Term
from avatar.mining.panel import Panel
from avatar.mining.relations.equations import FUNCTIONS, ROWS, Equation, find_equations, limited
from avatar.mining.short_rules import short_rule
from avatar.mining.variables import Choices, choose_variables

#: The most sites × steps, and steps, that are read.
_CELLS = 100_000
_MOST_STEPS = 64
#: A step or a block is named if the relation holds in this share of what it does at its best.
_NAMED_FROM = 0.5
#: Its bounds leave out so many of its sites on each side, which may lie on it by chance.
_STRAYS = 0.02
#: A relation that holds in this share of the sites needs no rule.
_EVERYWHERE = 0.97


class Relation(TypedDict):
    """`target` is the sum of `coefficients` times their variables, plus `constant`."""

    target: str
    coefficients: dict[str, float]
    constant: float
    #: The share of all sites and steps at which it holds within the `tolerance`, and how many of
    #: the sampled ones that is.
    support: float
    sites: int
    #: In the units of the target.
    tolerance: float
    #: Rounded for reading.
    equation: str
    #: Expressions: the target less the rest, and the test that the relation holds.
    residual: str
    condition: str
    #: The steps at which, and the blocks in which, it holds most. Empty if the data has none.
    steps: str
    blocks: list[str]
    #: The least and the greatest x, y and z of the bulk of its sites.
    bounds: list[list[float]]
    #: An expression for what sets its sites apart, if a short one does; the share of that rule's
    #: sites at which the relation holds; and the share of the relation's sites that it covers.
    rule: str | None
    rule_precision: float | None
    rule_recall: float | None


class Relations(TypedDict):
    """The relations with the most support first, and what they were sought among."""

    relations: list[Relation]
    variables: list[str]
    #: How many sites × steps were looked at.
    sampled: int


def mine_relations(
    datasets: Sequence[Dataset], steps: Steps, choices: Choices
) -> tuple[Relations, Panel, list[Equation]]:
    """The answer, and what is needed to plot it."""
    variables = limited(choose_variables(datasets, choices, FUNCTIONS))
    panel = Panel.draw(datasets, steps, _CELLS, _MOST_STEPS)
    values = panel.values([variable.term for variable in variables])
    equations = find_equations(panel, variables, values)
    columns = {variable.term: array for variable, array in zip(variables, values, strict=True)}
    columns = _circumstances(panel) | columns if equations else {}
    answer = Relations(
        relations=[_described(equation, panel, columns) for equation in equations],
        variables=[variable.name for variable in variables if not variable.term.is_test],
        sampled=int(panel.valid.sum()),
    )
    return answer, panel, equations


def _circumstances(panel: Panel) -> dict[Term, np.ndarray]:
    """Block, place and time, under those of their names that no field has taken."""
    dataset = panel.series[0].dataset
    columns = {}
    blocks = list(dict.fromkeys(panel.geometry.block_names))
    if len(blocks) > 1:
        members = [_block_members(one.dataset, one.sites, blocks) for one in panel.series]
        for name, inside in zip(blocks, np.concatenate(members, axis=1), strict=True):
            columns[Term("==", (Term("block"), name))] = np.broadcast_to(inside, panel.shape)
    for name, places in zip("xyz"[: panel.geometry.dimension], panel.positions.T, strict=False):
        columns[Term(name)] = np.broadcast_to(places, panel.shape)
    if panel.shape[0] > 1:
        columns[Term("time")] = panel.times
    return {
        term: values
        for term, values in columns.items()
        if term.leaves()[0].name not in dataset.fields
    }


def _block_members(dataset: Dataset, sites: dict[int, np.ndarray], names: list[str]) -> np.ndarray:
    """1 or 0, as (blocks, columns)."""
    step = min(sites)
    index, sets = dataset.geometry(step).block_sets()
    table = np.array([[name in held for held in sets] for name in names], np.float32)
    return table[:, index[sites[step]]]


def _described(equation: Equation, panel: Panel, columns: dict[Term, np.ndarray]) -> Relation:
    holds = equation.holds
    cells = equation.some_cells(ROWS)
    rule = None
    if holds[cells].mean() < _EVERYWHERE:
        rule = short_rule({term: values[cells] for term, values in columns.items()}, holds[cells])
    steps = shares_by_step(holds, panel)
    blocks = {
        str(term.args[1]): holds[inside].mean()
        for term, values in columns.items()
        if term.is_category_test
        and term.args[0] == Term("block")
        and (inside := panel.valid & (values > 0)).any()
    }
    places = panel.positions[np.nonzero(holds)[1], : panel.geometry.dimension]
    bounds: np.ndarray = (
        np.quantile(places, [_STRAYS, 1 - _STRAYS], axis=0) if places.size else np.empty(0)
    )
    return Relation(
        target=_name(equation.target),
        coefficients={_name(term): factor for term, factor in equation.coefficients.items()},
        constant=equation.constant,
        support=float(holds[panel.valid].mean()),
        sites=int(holds.sum()),
        tolerance=equation.tolerance,
        equation=str(equation),
        residual=equation.residual,
        condition=equation.condition(panel.series[0].dataset),
        steps=describe_steps(_foremost(steps)) if len(steps) > 1 else "",
        blocks=_foremost(blocks),
        bounds=[corner.tolist() for corner in bounds],
        rule=rule.text if rule else None,
        rule_precision=rule.precision if rule else None,
        rule_recall=rule.recall if rule else None,
    )


def shares_by_step(holds: np.ndarray, panel: Panel) -> dict[int, float]:
    """For each sampled step that has data, the share of its sites in a mask."""
    steps = panel.steps[panel.valid]
    totals = np.bincount(steps)
    counts = np.bincount(steps, holds[panel.valid])
    return {int(step): counts[step] / totals[step] for step in np.flatnonzero(totals)}


def _foremost(shares: dict) -> list:
    most = max(shares.values(), default=0)
    return [key for key, share in shares.items() if share >= _NAMED_FROM * most]


def _name(term: Term) -> str:
    return str(term) if term.args else term.name
