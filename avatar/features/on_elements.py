"""Terms on the elements of a mesh, where tests of element variables are judged."""

import re

import numpy as np

from avatar.data import Block, Dataset, Geometry, Window
from avatar.errors import AvatarError, listing
from avatar.features.arithmetic import calculate
from avatar.features.bindings import BuiltIn
from avatar.features.terms import Term, argument_text
from avatar.features.values import TermValues

_BLOCK = BuiltIn("block")


class ElementValues(TermValues):
    """A step whose sites are its elements. What exists only at nodes is averaged to them."""

    def __init__(self, nodes: TermValues, part: Dataset) -> None:
        """`part` is the data that holds just the elements of the nodes' window."""
        self._nodes = nodes
        self._part = part
        self._mesh = nodes.window.geometry
        self.geometry = self.intact = Geometry(self._mesh.element_count)
        super().__init__(nodes._bindings, nodes.step, Window(self.geometry), nodes._dtype)

    def _compute(self, term: Term) -> np.ndarray:
        if term == _BLOCK or self._bindings.element_fields(term):
            return super()._compute(term)
        return self._mesh.to_elements(self._nodes.exact(term).T).T

    def _read(self, field: str) -> np.ndarray:
        return self._part.read_elements(self.step, field)

    def _judged_on_elements(self, test: Term) -> np.ndarray | None:
        """Only settles that a block which lacks a variable passes no test of it."""
        if test.name not in ("!=", "not") or any(part.name == "missing" for part in test.walk()):
            return None
        fields = [leaf for leaf in self._bindings.element_fields(test) if leaf != _BLOCK]
        if not fields:
            return None
        opposite = self.exact(Term("==", test.args) if test.name == "!=" else test.inputs[0])
        lacking = np.logical_and.reduce([np.isnan(self.exact(field)) for field in fields])
        return np.where(lacking, np.float32(0), calculate("not", [opposite]))

    def _matches(self, *sides: Term | float | str) -> np.ndarray | None:
        field, wanted = sides if isinstance(sides[0], Term) else sides[::-1]
        if not isinstance(field, Term) or field.args or self._bindings.source(field) != _BLOCK:
            return super()._matches(*sides)
        blocks = self._mesh.blocks
        text = wanted if isinstance(wanted, str) else argument_text(wanted)
        chosen = [block.name.lower() == text.lower() for block in blocks]
        if not any(chosen):
            chosen = [_block_number(block) == text for block in blocks]
        if not any(chosen):
            names = listing(dict.fromkeys(block.name for block in blocks), 30)
            raise AvatarError(f"{self.dataset.path} has no block {text!r}; it has {names}")
        return np.repeat(np.array(chosen, np.float32), [len(block) for block in blocks])


def _block_number(block: Block) -> str | None:
    if block.id is not None:
        return str(block.id)
    ending = re.search(r"\d+$", block.name)
    return ending and ending[0]
