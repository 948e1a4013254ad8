"""The fields that an avatar's features are made of, in its own names and units."""

import numpy as np

from avatar.features import Frame, Recipe, Term, operators
from avatar.features.bindings import Bindings


class UsedFields:
    """Reads them from a frame in just the precision that the features see, so at no extra cost."""

    def __init__(self, recipe: Recipe, bindings: Bindings) -> None:
        self.bindings = bindings
        calculated = {
            argument.name
            for call in operators.calls(recipe.terms)
            if operators.operator_of(call).is_arithmetic
            for argument in call.inputs
        }
        for name in calculated & recipe.groups.keys():
            calculated.update(recipe.groups[name].fields)
        self._terms = {name: Term(name) for name in recipe.fields}
        # Typed rules may name a vector without knowing its components.
        for name in bindings.sources.keys() - recipe.groups.keys():
            for part in self._components(Term(name)):
                self._terms[str(part)] = part
                if name in calculated:
                    calculated.add(str(part))
        self._exact = calculated
        self.names = sorted(self._terms)
        self.terms = [self._terms[name] for name in self.names]

    def values(self, frame: Frame) -> list[np.ndarray]:
        """One array for each of the `names`."""
        return [
            frame.exact(self._terms[name]) if name in self._exact else frame[self._terms[name]]
            for name in self.names
        ]

    def _components(self, leaf: Term) -> list[Term]:
        """None, for a scalar."""
        if self.bindings.kind(leaf) == "scalar":
            return []
        source = self.bindings.source(leaf)
        return list(filter(None, source)) if isinstance(source, tuple) else self._components(source)
