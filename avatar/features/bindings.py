"""What the names in some terms stand for in one dataset."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from avatar.data import Dataset
from avatar.errors import AvatarError, advice, listing
from avatar.features.operators import calls, check_arguments, operator_of
from avatar.features.terms import Term, parse

COORDINATES = ("x", "y", "z")
#: Names that need no field: where and when a site is, and which block it lies in.
BUILT_IN_NAMES = (*COORDINATES, "time", "block")
_AXES = {"vector": list("xyz"), "tensor": [row + column for row in "xyz" for column in "xyz"]}

#: A vector's or a tensor's components, by rows. `None` stands for zero.
Components = tuple[Term | None, ...]


class Stored(Term):
    """A field or a group, as the dataset itself calls it."""


class BuiltIn(Term):
    """One of the `BUILT_IN_NAMES`, in the dataset's own units."""


@dataclass(frozen=True)
class Bindings:
    """The source of each name: a term whose leaves are `Stored` or `BuiltIn`, or several."""

    dataset: Dataset
    sources: dict[str, Term | Components] = field(default_factory=dict)
    #: What the dataset's lengths and times are multiplied by, to be in the units of the terms.
    length_factor: float = 1
    time_factor: float = 1

    def source(self, leaf: Term) -> Term | Components:
        """One step nearer to the data. A stored field and a built-in are their own source."""
        if type(leaf) is Term:
            return self.sources.get(leaf.name) or Stored(leaf.name)
        if isinstance(leaf, Stored) and (group := self.dataset.groups.get(leaf.name)):
            return tuple(Stored(name) if name else None for name in group.components)
        return leaf

    def kind(self, leaf: Term) -> str:
        """Whether a name is a "scalar", a "vector" or a "tensor"."""
        source = self.source(leaf)
        if isinstance(source, tuple):
            return "vector" if len(source) == len(_AXES["vector"]) else "tensor"
        return "scalar" if source == leaf or source.args else self.kind(source)

    def field_name(self, term: Term) -> str:
        """What the dataset calls the field that a bare term names."""
        source = self.source(term)
        return source.name if isinstance(source, Stored) else term.name

    def expression(self, name: str) -> str:
        """What a field is read from, as `rename` would say it."""
        return str(self.source(Term(name)))

    def element_fields(self, term: Term) -> list[Term]:
        """The leaves with a value per element, of those that the term uses point by point."""
        if term.args:
            parts = term.inputs if operator_of(term).pointwise else []
        elif (source := self.source(term)) == term:
            is_block = term == BuiltIn("block")
            is_stored = isinstance(term, Stored) and term.name in self.dataset.element_fields
            return [term] if is_block or is_stored else []
        else:
            parts = list(filter(None, source)) if isinstance(source, tuple) else [source]
        return [leaf for part in parts for leaf in self.element_fields(part)]


def find(name: str, dataset: Dataset, built_in: Collection[str] = BUILT_IN_NAMES) -> Term | None:
    """A field or group, or else one of the `built_in` names. An exact spelling comes first."""
    found = dataset.find(name)
    may_be_built_in = name.lower() in built_in and dataset.geometry().dimension > 0
    if may_be_built_in and found != name and (name.islower() or not found):
        return BuiltIn(name.lower())
    return Stored(found) if found else None


def mapped_sources(rename: Mapping[str, str], dataset: Dataset) -> dict[str, Term | Components]:
    """By lower-cased name. A group that is mapped brings the usual spellings of its components."""
    explicit = {name.lower(): _mapped(name, text, dataset) for name, text in rename.items()}
    spelt_out: dict[str, Term | Components] = {}
    for name, source in explicit.items():
        if isinstance(source, tuple):
            axes = _AXES["vector" if len(source) == len(_AXES["vector"]) else "tensor"]
            for axis, component in zip(axes, source, strict=True):
                if component:
                    spelt_out |= {name + gap + axis: component for gap in ("", "_", " ", ".")}
    return spelt_out | explicit


def factor_of(source: Term | Components | None) -> float | None:
    """The number that a source multiplies a bare name by; `None` if it does anything else."""
    if isinstance(source, tuple):
        return factor_of(source[0])
    match source:
        case Term(args=()):
            return 1
        case Term("*", (Term(args=()), float(number)) | (float(number), Term(args=()))):
            return number
        case Term("/", (Term(args=()), float(number))) if number:
            return 1 / number
    return None


def _mapped(name: str, text: str, dataset: Dataset) -> Term | Components:
    term = Term(text) if dataset.find(text) else parse(text)
    for leaf in term.leaves():
        if not find(leaf.name, dataset):
            raise AvatarError(
                f"{dataset.path} has no {leaf.name!r} to map {name} to; "
                f"it has {listing(dataset.fields, 30)}"
            )
    if others := [call.name for call in calls([term]) if not operator_of(call).pointwise]:
        raise AvatarError(
            f"{advice(python='rename', command='--map')} takes arithmetic on the values at a "
            f"site, and so cannot use {others[0]}() for {name}"
        )
    source = term.with_leaves(lambda leaf: find(leaf.name, dataset) or leaf)
    if check_arguments(source, Bindings(dataset).kind) == "scalar":
        return source
    (group,) = source.leaves()  # a vector or a tensor, perhaps times a number

    def component(field: str) -> Term:
        return source.with_leaves(lambda _: Stored(field))

    fields = dataset.groups[group.name].components
    return tuple(component(field) if field else None for field in fields)
