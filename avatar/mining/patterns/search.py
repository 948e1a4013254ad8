"""From datasets and avatars' results to a short list of patterns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict

import numpy as np

from avatar.data import Dataset, Steps
from avatar.findings.stored import StoredResult
from avatar.mining.panel import Panel
from avatar.mining.patterns.associations import Association, find_associations
from avatar.mining.patterns.bits import Layout
from avatar.mining.patterns.items import AvatarItems, Item, relation_item, usable, variable_items
from avatar.mining.patterns.sequences import SequenceMiner, Succession
from avatar.mining.relations.equations import FUNCTIONS, find_equations, limited
from avatar.mining.variables import Choices, Variable, choose_variables

#: Sites × steps that are read, and at most so many values in all.
_CELLS = 1_000_000
_VALUES = 40_000_000
_OF_THE_VELOCITY = ("swirl", "divergence")

#: For each avatar, what it found in each dataset.
Results = Sequence[Mapping[Dataset, StoredResult]]


class Patterns(TypedDict):
    """Each list has the strongest first."""

    associations: list[Association]
    sequences: list[Succession]
    #: How many sites × steps were looked at.
    sampled: int
    #: Why an avatar's result cannot be vouched for, or why no sequence was looked for.
    warnings: list[str]


def mine_patterns(
    datasets: Sequence[Dataset], results: Results, steps: Steps, choices: Choices
) -> Patterns:
    functions = ("magnitude", *FUNCTIONS, *_OF_THE_VELOCITY)
    variables = [
        variable
        for variable in choose_variables(datasets, choices, functions)
        if not (variable.is_derived and variable.term.name in _OF_THE_VELOCITY)
        or variable.term.inputs[0].name == datasets[0].velocity
    ]
    panel = Panel.draw(datasets, steps, min(_CELLS, _VALUES // max(len(variables), 1)))
    items = usable(_items(panel, variables, results), panel)
    layout = Layout(panel)
    warnings = [
        f"{result.name}: {warning}"
        for found in results
        for result in found.values()
        for warning in result.warnings
    ]
    strides = {int(stride) for series in panel.series for stride in np.diff(list(series.sites))}
    if len(strides) > 1:
        warnings.append("The chosen steps are not evenly spaced, so no sequence was looked for.")
    return Patterns(
        associations=find_associations(items, panel, layout),
        sequences=SequenceMiner(items, panel, layout, *strides).find() if len(strides) == 1 else [],
        sampled=int(panel.valid.sum()),
        warnings=warnings,
    )


def _items(panel: Panel, variables: list[Variable], results: Results) -> Iterator[Item]:
    for number, found in enumerate(results):
        by_series = [found[series.dataset] for series in panel.series]
        label = f"{by_series[0].model.category}: " if len(results) > 1 else ""
        yield from AvatarItems(number, label, by_series, panel)
    values = dict(zip(variables, panel.values([v.term for v in variables]), strict=True))
    for variable, array in values.items():
        yield from variable_items(variable, array)
    related = limited([v for v in variables if not v.is_derived or v.term.name in FUNCTIONS])
    for equation in find_equations(panel, related, [values[v] for v in related], quick=True):
        yield relation_item(equation, panel.series[0].dataset)
