"""A list of features that can be stored, and matched to the fields of other data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from avatar.data import Dataset, Group
from avatar.errors import AvatarError, listing
from avatar.features.operators import calls, operator_of
from avatar.features.terms import Term, argument_text, parse


@dataclass(frozen=True)
class Recipe:
    """Terms, with the components of the groups and the versions of the operators that they use."""

    terms: tuple[Term, ...]
    groups: dict[str, Group]
    versions: dict[str, int]

    @classmethod
    def of(cls, terms: Iterable[Term], dataset: Dataset) -> "Recipe":
        terms = tuple(terms)
        found = {name: dataset.find(name) for name in _names(terms)}
        groups = {name: dataset.groups[own] for name, own in found.items() if own in dataset.groups}
        for term in terms:
            _check(term, groups)
        return cls(terms, groups, {call.name: operator_of(call).version for call in calls(terms)})

    @property
    def fields(self) -> list[str]:
        """The fields that must be read."""
        parts = (self.groups[n].fields if n in self.groups else [n] for n in _names(self.terms))
        return list(dict.fromkeys(field for part in parts for field in part))

    def bind(
        self, dataset: Dataset, rename: Mapping[str, str] | None = None
    ) -> dict[str, str | Group]:
        """Find each name in `dataset`. `rename` maps fields or groups of ours to its own."""
        for call in calls(self.terms):
            if (version := operator_of(call).version) != self.versions[call.name]:
                raise AvatarError(
                    f"the avatar was trained with version {self.versions[call.name]} of "
                    f"{call.name}(), but version {version} is installed; train it again"
                )
        asked = _spell_out(rename or {}, dataset)
        found = {name: dataset.find(asked.get(name.lower(), name)) for name in self.fields}
        if missing := [name for name, own in found.items() if own not in dataset.fields]:
            raise AvatarError(
                f"{dataset.path} has no field {listing(missing)}. "
                f"It has {listing(dataset.fields, 30)}. "
                f"If one goes by another name there, map it: {self._likely_maps(missing, dataset)}"
            )
        bindings: dict[str, str | Group] = {name: own for name, own in found.items() if own}
        for name, group in self.groups.items():
            bindings[name] = Group(tuple(part and found[part] for part in group.components))
        return bindings

    def _likely_maps(self, missing: list[str], dataset: Dataset) -> str:
        """The options to try, with a vector or a tensor mapped as one."""
        group_of = {field: name for name, group in self.groups.items() for field in group.fields}
        options = []
        for name in list(dict.fromkeys(group_of.get(field, field) for field in missing))[:4]:
            theirs = dataset.groups if name in self.groups else dataset.fields
            guess = get_close_matches(name.lower(), map(str.lower, theirs), 1, 0.5)
            options.append(f"--map {name}={dataset.find(guess[0]) if guess else 'NAME'}")
        return " ".join(options)

    def to_json(self) -> dict[str, Any]:
        groups = {name: list(group.components) for name, group in self.groups.items()}
        return {"terms": list(map(str, self.terms)), "groups": groups, "versions": self.versions}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Recipe":
        groups = {name: Group(tuple(parts)) for name, parts in stored["groups"].items()}
        return cls(tuple(map(parse, stored["terms"])), groups, dict(stored["versions"]))


def _names(terms: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(p.name for term in terms for p in term.walk() if not p.args))


def _spell_out(rename: Mapping[str, str], dataset: Dataset) -> dict[str, str]:
    """Lower-cased names to theirs, with a group's mapping extended to each of its components."""
    asked: dict[str, str] = {}
    for ours, theirs in rename.items():
        if (own := dataset.find(theirs)) is None:
            raise AvatarError(
                f"{dataset.path} has no {theirs!r} to map {ours} to; "
                f"it has {listing(dataset.fields, 30)}"
            )
        if group := dataset.groups.get(own):
            axes = list("xyz") if group.kind == "vector" else [i + j for i in "xyz" for j in "xyz"]
            for axis, part in zip(axes, group.components, strict=True):
                asked |= {f"{ours}{gap}{axis}".lower(): part for gap in ("", "_", " ", ".") if part}
        else:
            asked[ours.lower()] = own
    return asked


def _check(term: Term, groups: dict[str, Group]) -> None:
    """Refuse a call whose arguments are not those that its operator takes."""

    def kind(arg: Term | float | str) -> str:
        if isinstance(arg, Term):
            return groups[arg.name].kind if not arg.args and arg.name in groups else "scalar"
        return "text" if isinstance(arg, str) else "number"

    if kind(term) != "scalar":
        raise AvatarError(
            f"{term} is a {kind(term)}; use one of {listing(groups[term.name].fields)}"
        )
    for call in calls([term]):
        takes = operator_of(call).takes
        if len(takes) != len(call.args):
            raise AvatarError(f"in {term}, {call.name} takes {len(takes)}: {listing(takes)}")
        for arg, wanted in zip(call.args, takes, strict=True):
            if kind(arg) not in (("scalar", "number", "text") if wanted == "any" else (wanted,)):
                wanted = wanted.replace("any", "scalar")
                raise AvatarError(
                    f"in {term}, {argument_text(arg)} is a {kind(arg)}, not a {wanted}"
                )
