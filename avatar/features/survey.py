"""Choosing the candidate features for some data: its own fields, and what families derive."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np

from avatar.data import Dataset, Geometry
from avatar.errors import AvatarError, listing
from avatar.features.evaluation import Evaluator
from avatar.features.recipe import Recipe
from avatar.features.terms import Term, parse
from avatar.registry import plugins

log = logging.getLogger("avatar")
FIELDS, EXPRESSIONS = "fields", "expressions"
_MAX_CATEGORIES = 100


@dataclass(frozen=True)
class Example:
    """The painted sites of one step, for families that learn their parameters."""

    dataset: Dataset
    step: int
    sites: np.ndarray
    levels: np.ndarray


@dataclass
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
    #: The scalars worth a history and a neighbourhood. Families may append theirs.
    quantities: list[Term] = field(default_factory=list)

    _relevance: dict[Term, float] = field(default_factory=dict)

    def leading(self, most: int) -> list[Term]:
        """The quantities; or, if there are too many, those that best set painted sites apart."""
        if len(self.quantities) <= most:
            return list(self.quantities)
        if unrated := [term for term in self.quantities if term not in self._relevance]:
            self._relevance |= zip(unrated, _separation(unrated, self.examples()), strict=True)
        chosen = sorted(self.quantities, key=lambda term: -self._relevance[term])[:most]
        return [term for term in self.quantities if term in chosen]

    @property
    def geometry(self) -> Geometry:
        return self.dataset.geometry()

    @property
    def displacement(self) -> Term | None:
        return next((term for term in self.vectors if term.name == self.dataset.displacement), None)

    @property
    def velocity(self) -> Term | None:
        return next((term for term in self.vectors if term.name == self.dataset.velocity), None)


def propose(
    datasets: Sequence[Dataset],
    *,
    derived: bool = True,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    expressions: Sequence[str] = (),
    settings: dict[str, str] | None = None,
    examples: Callable[[], list[Example]] = list,
) -> dict[Term, str]:
    """Each candidate feature with its family's name.

    `include` adds fields and families that would be left out, and `exclude` removes them; both
    take wildcards, and the name of a group stands for its components.
    """
    first, families = datasets[0], plugins("features")
    included, excluded = (expand(names, first) for names in (include, exclude))
    fields = [
        name
        for name, own in first.fields.items()
        if (name in included or (own.is_feature and name not in excluded))
        and all(other.find(name) for other in datasets)
    ]
    numeric = [name for name in fields if not first.fields[name].categories]
    groups = {n: g for n, g in first.groups.items() if set(g.fields) <= set(numeric)}
    grouped = {name for group in groups.values() for name in group.fields}
    scalars = [Term(name) for name in numeric if name not in grouped]
    vectors, tensors = (
        [Term(n) for n, g in groups.items() if g.kind == k] for k in ("vector", "tensor")
    )
    survey = Survey(first, scalars, vectors, tensors, examples, settings or {}, list(scalars))

    proposed = dict.fromkeys(map(Term, numeric), FIELDS)
    for name in fields:
        categories = first.fields[name].categories
        if len(categories) <= _MAX_CATEGORIES:
            proposed |= {
                Term("==", (Term(name), value)): FIELDS
                for value in categories[len(categories) == 2 :]
            }
    for text in expressions:
        term = parse(text)
        Recipe.of([term], first).bind(first)
        proposed[term] = EXPRESSIONS
    for name, family in sorted(families.items(), key=lambda item: (item[1].order, item[0])):
        if name in included or (derived and name not in excluded):
            try:
                terms = family.propose(survey)
                Recipe.of(terms, first)
                proposed |= {term: name for term in terms if term not in proposed}
            except AvatarError:
                raise
            except Exception as error:
                log.warning("the feature family %s failed and is left out: %s", name, error)
    if not proposed:
        shared = " that the other datasets share" if len(datasets) > 1 else ""
        raise AvatarError(f"{first.path} has no field to learn from{shared}")
    return proposed


def _separation(terms: list[Term], examples: list[Example]) -> np.ndarray:
    """Per term, how far the salient sites' mean rank lies from the middle, over a few steps."""
    total = np.zeros(len(terms))
    examples = [example for example in examples if example.levels.any()]
    for example in examples[:: len(examples) // 3 + 1]:
        size, salient = (
            example.dataset.geometry(example.step).size,
            example.sites[example.levels > 0],
        )
        sites = np.concatenate([salient, np.arange(0, size, size // 2000 | 1)])
        for _, matrix in Evaluator(example.dataset, terms).at({example.step: sites}):
            for index, values in enumerate(np.nan_to_num(matrix)):
                others = np.sort(values[len(salient) :])
                ranks = [
                    np.searchsorted(others, values[: len(salient)], side)
                    for side in ("left", "right")
                ]
                total[index] += abs(np.mean(ranks) / len(others) - 0.5)
    return total.round(3)


def expand(patterns: Sequence[str], dataset: Dataset) -> set[str]:
    """The fields, groups and families that the patterns name, with the groups' components."""
    known, chosen = [*dataset.fields, *dataset.groups, *plugins("features")], set()
    for pattern in patterns:
        found = (
            [pattern]
            if pattern in known
            else [n for n in known if fnmatchcase(n.lower(), pattern.lower())]
        )
        if not found:
            raise AvatarError(
                f"{pattern!r} is neither a field of {dataset.path} ({listing(dataset.fields)}) "
                f"nor a feature family ({listing(plugins('features'), 30)})"
            )
        chosen.update(found)
        chosen.update(
            f for name in found if name in dataset.groups for f in dataset.groups[name].fields
        )
    return chosen
