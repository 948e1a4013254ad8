"""The netCDF file round an Exodus database, whichever format it has."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from avatar.plugin import AvatarError

TIME = "time_step"
#: What a variable of a copy holds: one of the original's by name, an array, or an array per step.
Content = str | np.ndarray | Callable[[int], np.ndarray]


@dataclass(frozen=True)
class Variable:
    dimensions: tuple[str, ...]
    dtype: np.dtype
    attributes: dict[str, Any] = field(default_factory=dict)
    #: Chunks and compression, as arguments of netCDF4's `createVariable`.
    storage: dict[str, Any] = field(default_factory=dict)

    @property
    def is_timed(self) -> bool:
        return self.dimensions[:1] == (TIME,)


@dataclass
class Schema:
    """All but the values. The length of `TIME` is the number of steps that are wholly there."""

    dimensions: dict[str, int]
    attributes: dict[str, Any]
    variables: dict[str, Variable]
    unlimited: set[str]

    @property
    def steps(self) -> int:
        return self.dimensions.get(TIME, 0)

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self.dimensions[dimension] for dimension in self.variables[name].dimensions)


class Container(ABC):
    """Safe to use from several threads. The file is open only while it is being read."""

    schema: Schema
    #: How many more steps the file claims than it holds.
    steps_cut = 0

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._inode = path.stat().st_ino

    @abstractmethod
    def read(self, name: str, *index: int) -> np.ndarray:
        """A new array in native byte order. `index` fixes the leading dimensions."""

    def take(self, name: str, places: np.ndarray, *index: int) -> np.ndarray:
        """Some values of the row that `index` fixes."""
        return self.read(name, *index)[places]

    @abstractmethod
    def write_copy(self, target: Path, schema: Schema, contents: dict[str, Content]) -> None:
        """Write a file in the same format, with a content for each variable of `schema`."""

    def _check_identity(self, status: os.stat_result) -> None:
        if status.st_ino != self._inode:
            raise AvatarError(f"{self.path} was replaced while in use; open it again")
