"""Telling a law from an identity, such as that of `a + b` with `a` and `b`."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from avatar.data import Dataset, Geometry
from avatar.mining.variables import Variable


def may_be_identity(variables: Sequence[Variable]) -> bool:
    """Whether each is computed only from fields that the others read too."""
    return all(
        variable.fields <= set().union(*(o.fields for o in variables if o is not variable))
        for variable in variables
    )


class Scrambled(Dataset):
    """Data with each field shuffled among the sites, anew at each step. Only identities survive."""

    def __init__(self, original: Dataset) -> None:
        super().__init__(original.path, original.fields.values(), original.times)
        self.temporal = original.temporal
        self._original = original

    def geometry(self, step: int = 0) -> Geometry:
        return self._original.geometry(step)

    def read(self, step: int, field: str) -> np.ndarray:
        random = np.random.default_rng([step, crc32(field.encode())])
        return random.permutation(self._original.read(step, field))
