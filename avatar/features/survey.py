"""What a feature family is told about the data, when it is asked to propose features."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from avatar.data import Dataset
from avatar.features.bindings import Bindings
from avatar.features.changes import Change
from avatar.features.evaluation import Evaluator
from avatar.features.sensitivity import altered_by
from avatar.features.terms import Term

#: Quantities are rated on this many painted steps, against about this many sites of each.
_RATED_STEPS = 3
_BACKGROUND_SITES = 2000
#: The share of its rating that a quantity keeps if a moving frame alters it.
_MOTION_HANDICAP = 0.9


@dataclass(frozen=True)
class Example:
    """The painted sites of one step, for families that learn their parameters."""

    dataset: Dataset
    step: int
    sites: np.ndarray
    levels: np.ndarray


@dataclass(frozen=True)
class Survey:
    """What a family may build on: the usable fields and groups that all the datasets share."""

    dataset: Dataset
    scalars: list[Term]
    vectors: list[Term]
    tensors: list[Term]
    #: Reads a bounded sample of what was painted; empty where nothing was.
    examples: Callable[[], list[Example]] = list
    #: What the user set with `--set NAME=VALUE`, such as a reference image.
    settings: dict[str, str] = field(default_factory=dict)
    #: The scalar fields, and the features of others that the family's `builds_on` asks for.
    quantities: list[Term] = field(default_factory=list)
    #: Whether a mesh is too large to be held whole. Ask for no `points` or `blocks` then.
    by_pieces: bool = False

    _ratings: dict[Term, float] = field(default_factory=dict)

    @property
    def geometry(self) -> Any:
        return self.dataset.geometry()

    @property
    def displacement(self) -> Term | None:
        return self._vector(self.dataset.displacement)

    @property
    def velocity(self) -> Term | None:
        return self._vector(self.dataset.velocity)

    @property
    def has_history(self) -> bool:
        """Whether there are several steps that follow from each other."""
        return self.dataset.temporal and self.dataset.step_count > 1

    @property
    def time_advances(self) -> bool:
        """Whether each step has a later time than the one before, so that rates exist."""
        return bool((np.diff(self.dataset.times) > 0).all())

    def leading(self, most: int) -> list[Term]:
        """The quantities; or, if there are too many, those that best set painted sites apart."""
        if len(self.quantities) <= most:
            return list(self.quantities)
        if unrated := [term for term in self.quantities if term not in self._ratings]:
            self._ratings.update(zip(unrated, self._rate(unrated), strict=True))
        chosen = sorted(self.quantities, key=lambda term: -self._ratings[term])[:most]
        return [term for term in self.quantities if term in chosen]

    def salient_examples(self) -> list[Example]:
        """A few of the examples that have salient sites, spread over the painted steps."""
        examples = [example for example in self.examples() if example.levels.any()]
        return examples[:: len(examples) // _RATED_STEPS + 1]

    def painted_spans(self, terms: list[Term]) -> np.ndarray:
        """Per term, its usual range on the steps with salient paint; 0 if there are none."""
        probes = _probes(terms, self.salient_examples()) if terms else ()
        spans = [np.ma.masked_invalid(matrix).ptp(axis=1).filled(0) for _, matrix in probes]
        return np.median(spans, axis=0) if spans else np.zeros(len(terms))

    def is_on_elements(self, term: Term) -> bool:
        """Whether the term has a value per element, of which nodes get the mean."""
        return bool(Bindings(self.dataset).element_fields(term))

    def altered_by(self, term: Term) -> Change:
        """The differences between runs that alter the term's values."""
        return altered_by(term, self.dataset)

    def for_differences(self, quantity: Term) -> Term:
        """The quantity, or its logarithm if that frees its differences of the ambient level."""
        if not quantity.args and Change.SCALE in self.altered_by(quantity):
            return Term("log", (quantity,))
        return quantity

    def _vector(self, name: str | None) -> Term | None:
        return next((term for term in self.vectors if term.name == name), None)

    def _rate(self, terms: list[Term]) -> np.ndarray:
        separations = [_separation(*probe) for probe in _probes(terms, self.salient_examples())]
        ratings = np.mean(separations, axis=0) if separations else np.zeros(len(terms))
        for index, term in enumerate(terms):
            if any(leaf.name == self.dataset.status_field for leaf in term.leaves()):
                ratings[index] = np.inf  # it marks a fracture, though at too few sites to rate well
        moving = [Change.MOTION in self.altered_by(term) for term in terms]
        return (ratings * np.where(moving, _MOTION_HANDICAP, 1)).round(3)


def _probes(terms: list[Term], examples: list[Example]) -> Iterator[tuple[Example, np.ndarray]]:
    """Each with (terms, sites): at the salient sites, and then at sites spread over the step."""
    for dataset in dict.fromkeys(example.dataset for example in examples):
        by_step = {example.step: example for example in examples if example.dataset is dataset}
        sites = {}
        for step, example in by_step.items():
            size = dataset.geometry(step).size
            background = np.arange(0, size, size // _BACKGROUND_SITES | 1)
            sites[step] = np.concatenate([example.sites[example.levels > 0], background])
        for step, matrix in Evaluator(dataset, terms).at(sites):
            yield by_step[step], matrix


def _separation(example: Example, probe: np.ndarray) -> list[float]:
    """Per term, how far out in one tail of the step the salient sites lie: their mean surprisal."""
    salient_count = np.count_nonzero(example.levels > 0)
    separations = []
    for values in np.nan_to_num(probe):
        painted = values[:salient_count]
        background = np.sort(values[salient_count:])
        below = np.searchsorted(background, painted, "right")
        above = len(background) - np.searchsorted(background, painted, "left")
        tails = (np.array([below, above]) + 1) / (len(background) + 1)
        separations.append(float(-np.log(tails).mean(axis=1).min()))
    return separations
