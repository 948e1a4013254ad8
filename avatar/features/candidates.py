"""Choosing the candidate features for some data: its own fields, and what families derive."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from typing import get_args

from avatar.data import Dataset
from avatar.data.split import PIECEWISE_NODES
from avatar.errors import AvatarError, listing
from avatar.features.conditioning import conditioned
from avatar.features.operators import calls, operator_of, operators
from avatar.features.recipe import Recipe
from avatar.features.survey import Example, Survey
from avatar.features.terms import Term, parse
from avatar.registry import Basis, FeatureFamily, plugins

log = logging.getLogger("avatar")
#: The sources of the candidates that come from no family.
FIELDS = "fields"
EXPRESSIONS = "expressions"
_MAX_CATEGORIES = 100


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

    `include` adds fields and families that would be left out. `exclude` removes them, or functions
    and single features, with all that is derived from them. Both take wildcards, and the name of a
    group stands for its components.
    """
    dataset = datasets[0]
    included = expand(include, dataset)
    exclusions = _Exclusions.of(exclude, dataset)
    fields = [
        name
        for name, field in dataset.fields.items()
        if (name in included or (field.is_feature and name not in exclusions.names))
        and all(other.find(name) for other in datasets)
    ]
    survey = Survey(dataset, [], [], [], cache(examples), settings or {})
    plain, survey = _with_fields(survey, fields)
    proposed = dict.fromkeys([*plain, *_category_tests(fields, dataset)], FIELDS)
    for term in map(parse, expressions):
        Recipe.of([term], dataset).bind(dataset)
        proposed[term] = EXPRESSIONS

    families = [
        family
        for name, family in sorted(plugins("features").items())
        if name in included or (derived and name not in exclusions.names)
    ]
    is_vast = any(map(_has_vast_mesh, datasets))
    quantities = list(survey.scalars)
    for basis in get_args(Basis):
        provided: list[Term] = []
        for family in families:
            if family.builds_on == basis:
                by_pieces = is_vast and family.name not in included
                told = replace(survey, quantities=list(quantities), by_pieces=by_pieces)
                terms, offered = _ask(family, told)
                for term in filter(exclusions.allow, terms):
                    proposed.setdefault(term, family.name)
                provided += filter(exclusions.allow, offered)
        quantities = list(dict.fromkeys(quantities + provided))
    if not proposed:
        shared = " that the other datasets share" if len(datasets) > 1 else ""
        raise AvatarError(f"{dataset.path} has no field to learn from{shared}")
    return proposed


def _has_vast_mesh(dataset: Dataset) -> bool:
    """Whether training tries only such features as can be computed a piece at a time.

    A joined file is treated like its pieces, so that both give the same rules.
    """
    geometry = dataset.geometry()
    return geometry.kind == "mesh" and geometry.size >= PIECEWISE_NODES


def expand(patterns: Sequence[str], dataset: Dataset) -> set[str]:
    """The fields, groups and families that the patterns name, with the groups' components."""
    chosen = set()
    for pattern in patterns:
        if not (names := _names_like(pattern, dataset)):
            raise AvatarError(
                f"{pattern!r} is neither a field of {dataset.path} ({listing(dataset.fields)}) "
                f"nor a feature family ({listing(plugins('features'), 30)})"
            )
        chosen.update(names)
        for name in dataset.groups.keys() & names:
            chosen.update(dataset.groups[name].fields)
    return chosen


def _names_like(pattern: str, dataset: Dataset) -> list[str]:
    known = [*dataset.fields, *dataset.groups, *plugins("features")]
    if pattern in known:
        return [pattern]
    return [name for name in known if fnmatchcase(name.lower(), pattern.lower())]


@dataclass(frozen=True)
class _Exclusions:
    #: Of fields, groups and families.
    names: set[str]
    #: Wildcard patterns for the text of calls, as `_squeezed` spells it.
    calls: list[str]

    @classmethod
    def of(cls, patterns: Sequence[str], dataset: Dataset) -> _Exclusions:
        names = []
        banned = []
        for pattern in patterns:
            function, bracket, arguments = _squeezed(pattern).partition("(")
            is_function = any(fnmatchcase(name, function) for name in operators())
            if _names_like(pattern, dataset) or not is_function:
                names.append(pattern)
            elif not bracket or arguments == ")":
                banned.append(f"{function}(*)")
            elif "*" in pattern or "?" in pattern:
                banned.append(_squeezed(pattern))
            else:
                term = parse(pattern)
                Recipe.of([term], dataset).bind(dataset)  # a slip must not pass as a ban
                banned.append(_squeezed(str(term)))
        return cls(expand(names, dataset), banned)

    def allow(self, term: Term) -> bool:
        texts = [_squeezed(str(call)) for call in calls([term])] if self.calls else []
        return not any(
            text == pattern or fnmatchcase(text, pattern)
            for text in texts
            for pattern in self.calls
        )


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())


def _category_tests(fields: list[str], dataset: Dataset) -> list[Term]:
    tests = []
    for name in fields:
        categories = dataset.fields[name].categories
        if len(categories) == 2:
            categories = categories[1:]  # one test tells both
        if len(categories) <= _MAX_CATEGORIES:
            tests += [Term("==", (Term(name), category)) for category in categories]
    return tests


def _with_fields(survey: Survey, fields: list[str]) -> tuple[list[Term], Survey]:
    """A term for each numeric field; and the survey, with those sorted into scalars and groups."""
    dataset = survey.dataset
    painted = [example.step for example in survey.salient_examples() if example.dataset is dataset]
    last = [dataset.step_count - 1] if dataset.temporal else []
    steps = sorted({*(painted or [0]), *last})
    numeric = [name for name in fields if not dataset.fields[name].categories]
    terms = {name: conditioned(name, dataset, steps) for name in numeric}
    scalars = dict(terms)
    groups: dict[str, list[Term]] = {"vector": [], "tensor": []}
    for name, group in dataset.groups.items():
        if set(group.fields) <= terms.keys():
            is_plain = not any(terms[field].args for field in group.fields)
            groups[group.kind].append(Term(name) if is_plain else conditioned(name, dataset, steps))
            for field in group.fields:
                scalars.pop(field, None)
    return list(terms.values()), replace(
        survey, scalars=list(scalars.values()), vectors=groups["vector"], tensors=groups["tensor"]
    )


def _ask(family: FeatureFamily, survey: Survey) -> tuple[list[Term], list[Term]]:
    """What a family proposes, and what it provides to others. A fault in it stops nothing else."""
    try:
        terms = family.propose(survey)
        terms = [term for term in terms if not (survey.by_pieces and _joins_pieces(term))]
        provided = family.provides(survey, terms)
        Recipe.of([*terms, *provided], survey.dataset)
    except AvatarError:
        raise
    except Exception as error:
        log.warning("the feature family %s failed and is left out: %s", family.name, error)
        return [], []
    return terms, provided


def _joins_pieces(term: Term) -> bool:
    return any(operator_of(call).joins_pieces for call in calls([term]))
