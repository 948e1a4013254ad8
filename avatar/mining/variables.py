"""What is mined: the data's fields, the user's expressions, and a few derived quantities."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from avatar.data import Dataset
from avatar.features import Term
from avatar.features.candidates import EXPRESSIONS, FIELDS, expand, propose

#: The families that `derived` functions come from.
_FAMILIES = ("invariants", "deformation", "gradients")
#: In a table these are measurements like any others, though training passes them over.
_PLACES = ("x", "y", "z", "time")


@dataclass(frozen=True)
class Choices:
    """The user's say in the variables, as in training."""

    expressions: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    derived: bool = True


@dataclass(frozen=True)
class Variable:
    term: Term
    #: The fields that it is computed from.
    fields: frozenset[str]
    #: Whether we added it. The others are the data's or the user's.
    is_derived: bool = False

    @property
    def is_expression(self) -> bool:
        """Whether the user wrote it."""
        return bool(self.term.args) and not self.is_derived

    @property
    def name(self) -> str:
        return str(self.term) if self.term.args else self.term.name


def choose_variables(
    datasets: Sequence[Dataset], choices: Choices, functions: Collection[str]
) -> list[Variable]:
    """Fields and tests of categories; expressions; and those `functions` of vectors and tensors."""
    dataset = datasets[0]
    wanted = list(_FAMILIES) if choices.derived and dataset.groups else []
    if not dataset.geometry().dimension:
        wanted = [name for name in dataset.fields if name.lower() in _PLACES]
        wanted += [dataset.class_field] if dataset.class_field else []
    named = expand(choices.include, dataset)
    proposed = propose(
        datasets,
        derived=False,
        include=[*choices.include, *_less_excluded(wanted, choices.exclude)],
        exclude=choices.exclude,
        expressions=choices.expressions,
    )
    variables = []
    for term, family in proposed.items():
        if family == FIELDS and not term.is_test:
            term = term.leaves()[0]  # it is read in the file's precision, so needs no shift
        is_derived = family not in (FIELDS, EXPRESSIONS)
        is_of_a_group = all(part.name in dataset.groups for part in term.inputs)
        if not is_derived or family in named or (term.name in functions and is_of_a_group):
            variables.append(Variable(term, fields_of([term], dataset), is_derived))
            variables += [Variable(test, variables[-1].fields) for test in _opposite(term, dataset)]
    # A relation is solved for the last of its variables, which should be a field.
    return sorted(
        variables, key=lambda variable: not variable.term.args or variable.term.is_category_test
    )


def fields_of(terms: Sequence[Term], dataset: Dataset) -> frozenset[str]:
    """The fields that some terms read, with each group as its components."""
    names = {dataset.find(leaf.name) or leaf.name for term in terms for leaf in term.leaves()}
    groups = dataset.groups
    return frozenset(
        field for name in names for field in (groups[name].fields if name in groups else [name])
    )


def _opposite(term: Term, dataset: Dataset) -> list[Term]:
    """Of two categories, training tests only the second. Here the first is an item too."""
    if not term.is_category_test or term.inputs[0].name not in dataset.fields:
        return []
    categories = dataset.fields[term.inputs[0].name].categories
    is_second = categories[1:] == term.args[1:]
    return [Term("==", (term.args[0], categories[0]))] if is_second else []


def _less_excluded(names: list[str], exclude: Sequence[str]) -> list[str]:
    return [n for n in names if not any(fnmatchcase(n.lower(), e.lower()) for e in exclude)]
