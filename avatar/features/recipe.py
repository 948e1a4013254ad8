"""A list of features that can be stored, and matched to the fields of other data."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from avatar.data import Dataset, Group
from avatar.data.geometry import Reduction
from avatar.errors import AvatarError, advice, listing
from avatar.features.bindings import (
    BUILT_IN_NAMES,
    COORDINATES,
    Bindings,
    BuiltIn,
    Components,
    Stored,
    factor_of,
    find,
    mapped_sources,
)
from avatar.features.operators import calls, check_arguments, operator_of
from avatar.features.terms import Term, parse

Rename = Mapping[str, str]
_COMPONENT_ENDINGS = (r"[_ .]?[xyz]$", r"[_ .]?[xyz]{2}$")
_MAX_SUGGESTIONS = 4


@dataclass(frozen=True)
class Recipe:
    """Terms, with what their names and functions meant where they were first used."""

    terms: tuple[Term, ...]
    groups: dict[str, Group]
    versions: dict[str, int]
    #: Those of the `BUILT_IN_NAMES` that are meant as such, and not as a field's name.
    built_in: tuple[str, ...] = ()
    #: The diagonal of the model, which tells its unit of length; 0 if unknown.
    size: float = 0
    #: Terms that stand for the greatest or least value of the adjoining elements, not the mean.
    extremes: dict[Term, Reduction] = field(default_factory=dict)
    #: For messages: the file and line in which a term was typed.
    origins: dict[Term, str] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, terms: Iterable[Term], dataset: Dataset) -> Recipe:
        terms = tuple(terms)
        found = {name: find(name, dataset) for name in _names(terms)}
        groups = {
            name: dataset.groups[leaf.name]
            for name, leaf in found.items()
            if isinstance(leaf, Stored) and leaf.name in dataset.groups
        }
        for term in terms:
            _check(term, lambda leaf: groups[leaf.name].kind if leaf.name in groups else "scalar")
        built_in = tuple(leaf.name for leaf in found.values() if isinstance(leaf, BuiltIn))
        size = _diagonal(dataset) if dataset.displacement and dataset.geometry().size else 0
        return cls(terms, groups, _versions(terms), built_in, size)

    def with_terms(self, terms: Iterable[Term]) -> Recipe:
        """For other terms, typed with no data at hand. Names that it knows keep their meaning."""
        terms = tuple(terms)
        names = _names(terms)
        new = {name.lower() for name in names} - {name.lower() for name in _names(self.terms)}
        versions = _versions(terms)
        return Recipe(
            terms,
            {name: group for name, group in self.groups.items() if name in names},
            {name: self.versions.get(name, version) for name, version in versions.items()},
            tuple(name for name in BUILT_IN_NAMES if name in new or name in self.built_in),
            self.size,
        )

    @property
    def fields(self) -> list[str]:
        """The fields that must be read, as far as that is known without the data."""
        grouped = {
            leaf.name
            for call in calls(self.terms)
            for argument, kind in zip(call.args, operator_of(call).takes, strict=False)
            if kind in ("vector", "tensor") and isinstance(argument, Term)
            for leaf in argument.leaves()
        }
        fields = []
        for name in _names(self.terms):
            if name in self.groups:
                fields += self.groups[name].fields
            elif name not in grouped and name.lower() not in self.built_in:
                fields.append(name)
        return list(dict.fromkeys(fields))

    def split_mapping(self, mapping: Rename) -> tuple[dict[str, str], dict[str, str]]:
        """The entries about names that these terms use, and the rest: values in labels."""
        ours = {name.lower() for name in (*_names(self.terms), *self.fields)}
        ours |= {re.sub(ending, "", name) for name in ours for ending in _COMPONENT_ENDINGS}

        def is_ours(name: str, text: str) -> bool:
            converts_units = name in BUILT_IN_NAMES and name in re.findall(r"\w+", text)
            return name in ours or converts_units

        rename = {
            name: text for name, text in mapping.items() if is_ours(name.lower(), text.lower())
        }
        return rename, {value: level for value, level in mapping.items() if value not in rename}

    def bind(self, dataset: Dataset, rename: Rename | None = None) -> Bindings:
        """Find each name in `dataset`. `rename` gives, for any, a name or arithmetic of its own."""
        for name, version in _versions(self.terms).items():
            if version != self.versions.get(name, version):
                raise AvatarError(
                    f"the avatar was trained with version {self.versions[name]} of "
                    f"{name}(), but version {version} is installed; train it again"
                )
        mapped = mapped_sources(rename or {}, dataset)
        bindings = Bindings(
            dataset,
            length_factor=self._length_factor(mapped, dataset),
            time_factor=_unit_factor(mapped, "time") or 1,
        )
        missing = []
        for name in dict.fromkeys([*_names(self.terms), *self.fields]):
            if source := self._source(name, mapped, bindings):
                bindings.sources[name] = source
            elif name not in self.groups:
                missing.append(name)
        if missing := [name for name in missing if not self._stands_in(name, bindings)]:
            raise self._missing_error(missing, dataset)
        for term in self.terms:
            _check(term, bindings.kind, self.origins.get(term))
        self._check_for_slips(rename or {}, bindings)
        return bindings

    def _source(
        self, name: str, mapped: dict[str, Term | Components], bindings: Bindings
    ) -> Term | Components | None:
        if source := mapped.get(name.lower()):
            return source
        found = find(name, bindings.dataset, self.built_in)
        if group := self.groups.get(name):
            parts = {part: self._source(part, mapped, bindings) for part in group.fields}
            if all(isinstance(part, Term) for part in parts.values()):
                return tuple(Term(part) if part else None for part in group.components)
        if isinstance(found, BuiltIn) and found.name in COORDINATES and bindings.length_factor != 1:
            return Term("*", (found, bindings.length_factor))
        return found

    def _stands_in(self, name: str, bindings: Bindings) -> bool:
        """Bind a component by its place in a group that is bound, however that spells its own."""
        for group_name, group in self.groups.items():
            source = bindings.sources.get(group_name)
            if name in group.fields and source:
                parts = source if isinstance(source, tuple) else bindings.source(source)
                if isinstance(parts, tuple) and len(parts) == len(group.components):
                    if part := parts[group.components.index(name)]:
                        bindings.sources[name] = part
                    return part is not None
        return False

    def _length_factor(self, mapped: dict[str, Term | Components], dataset: Dataset) -> float:
        """Coordinates are converted with the displacement, unless their size says otherwise."""
        for name in COORDINATES:
            if factor := _unit_factor(mapped, name):
                return factor
        moves = dataset.groups[dataset.displacement].fields if dataset.displacement else []
        for source in mapped.values():
            factor = abs(factor_of(source) or 1)
            if factor != 1 and isinstance(source, Term) and source.leaves()[0].name in moves:
                ratio = _diagonal(dataset) / self.size if self.size else 1 / factor
                return factor if abs(math.log(ratio * factor)) < abs(math.log(ratio)) else 1
        return 1

    def _check_for_slips(self, rename: Rename, bindings: Bindings) -> None:
        """A conversion under a misspelt name would silently leave the field in other units."""
        _, unused = self.split_mapping(rename)
        for name, text in unused.items():
            if bindings.dataset.find(text) or not (term := parse(text)).args:
                continue
            meant, _ = self.split_mapping({leaf.name: text for leaf in term.leaves()})
            if unmapped := [ours for ours in meant if ours.lower() not in map(str.lower, rename)]:
                raise AvatarError(
                    f"the rules use {unmapped[0]}, but nothing called {name}; "
                    f"did you mean {_as_option({unmapped[0]: text})}?"
                )

    def _missing_error(self, missing: list[str], dataset: Dataset) -> AvatarError:
        group_of = {part: name for name, group in self.groups.items() for part in group.fields}
        guesses = {}
        for name in list(dict.fromkeys(group_of.get(part, part) for part in missing)):
            theirs = dataset.fields if name in self.fields else dataset.groups
            guess = get_close_matches(name.lower(), map(str.lower, theirs), 1, 0.5)
            guesses[name] = (dataset.find(guess[0]) if guess else None) or "NAME"
        origins = (place for term, place in self.origins.items() if missing[0] in _names([term]))
        origin = next((f"{place}: " for place in origins), "")
        return AvatarError(
            f"{origin}{dataset.path} has no field {listing(missing)}. "
            f"It has {listing(dataset.fields, 30)}. If one goes by another name there, map it: "
            + _as_option(dict(list(guesses.items())[:_MAX_SUGGESTIONS]))
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "terms": list(map(str, self.terms)),
            "groups": {name: list(group.components) for name, group in self.groups.items()},
            "versions": self.versions,
            "built_in": list(self.built_in),
            "size": self.size,
            "extremes": {str(term): how for term, how in self.extremes.items()},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Recipe:
        recipe = cls(
            tuple(map(parse, stored["terms"])),
            {name: _group(parts) for name, parts in stored["groups"].items()},
            {name: int(version) for name, version in stored["versions"].items()},
            tuple(stored.get("built_in", ())),
            abs(float(stored.get("size", 0))),
        )
        if unversioned := {call.name for call in calls(recipe.terms)} - recipe.versions.keys():
            raise ValueError(f"it lacks the version of {listing(sorted(unversioned))}")
        extremes = {parse(text): how for text, how in stored.get("extremes", {}).items()}
        if not set(extremes.values()) <= {"max", "min"}:
            raise ValueError("its extremes must be max or min")
        return replace(recipe, extremes=extremes)


def _names(terms: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(leaf.name for term in terms for leaf in term.leaves()))


def _versions(terms: Iterable[Term]) -> dict[str, int]:
    return {call.name: operator_of(call).version for call in calls(terms)}


def _diagonal(dataset: Dataset) -> float:
    return float(np.linalg.norm(np.ptp(dataset.geometry().bounds, axis=0))) or 1.0


def _group(parts: list[str | None]) -> Group:
    if len(parts) not in (3, 9) or not all(isinstance(part, str | None) for part in parts):
        raise ValueError("a group must have 3 or 9 components")
    return Group(tuple(parts))


def _unit_factor(mapped: dict[str, Term | Components], name: str) -> float | None:
    """The factor in a mapping such as `time=time/1000`."""
    source = mapped.get(name)
    if not isinstance(source, Term) or [leaf.name for leaf in source.leaves()] != [name]:
        return None
    return abs(factor_of(source) or 0) or None


def _as_option(rename: Rename) -> str:
    command = " ".join(f"--map {name}={text}" for name, text in rename.items())
    return advice(python=f"rename={dict(rename)}", command=command)


def _check(term: Term, kind_of: Callable[[Term], str], origin: str | None = None) -> None:
    try:
        if (kind := check_arguments(term, kind_of)) != "scalar":
            example = "magnitude" if kind == "vector" else "mises"
            raise AvatarError(f"{term} is a {kind}; use a component, or {example}({term})")
    except AvatarError as error:
        raise AvatarError(f"{origin}: {error}" if origin else str(error)) from None
