"""One Exodus file: its steps, its variables, and where their values are kept."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from avatar.plugin import AvatarError, blaming
from avatar_plugins.exodus.classic import ClassicFile
from avatar_plugins.exodus.container import Container

_CLASSIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_HDF5 = b"\x89HDF"
_EXODUS_NAME = re.compile(r".*\.(e|exo|ex2|exii|exoii|g|gen|par)(-s[.\d]+)?(\.\d+\.\d+)?", re.I)
#: What netCDF gives for a float that was never written.
_UNWRITTEN = 9.969209968386869e36


def is_exodus(path: Path) -> bool:
    """By the dimensions; or, where the file is too broken to list them, by its name."""
    with path.open("rb") as file:
        start = file.read(4096)
    if not start.startswith((*_CLASSIC, _HDF5)):
        return False
    try:
        container = _open_container(path)
    except Exception:
        return b"len_string" in start or bool(_EXODUS_NAME.fullmatch(path.name))
    container.close()
    dimensions = container.schema.dimensions
    return "num_dim" in dimensions and not {"num_nodes", "len_string"}.isdisjoint(dimensions)


class Piece:
    """`nodal` and `elemental` give each variable's index in the file, by a name that is unique."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with blaming(path):
            self.file = _open_container(path)
            self.schema = self.file.schema
            if "num_dim" not in self.schema.dimensions:
                raise AvatarError(f"{path} is not an Exodus file")
            self.size = self.length("num_nodes")
            self.nodal = _distinct(self.names("name_nod_var", "num_nod_var"), "nodal")
            self.elemental = _distinct(self.names("name_elem_var", "num_elem_var"), "element")
            self.times = self._written_times()
        self.is_truncated = len(self.times) < self.schema.steps + self.file.steps_cut

    def length(self, dimension: str) -> int:
        return self.schema.dimensions.get(dimension, 0)

    def has(self, variable: str) -> bool:
        return variable in self.schema.variables

    def read(self, variable: str, *index: int) -> np.ndarray:
        if not self.has(variable):
            raise AvatarError(f"{self.path} is damaged: it lacks {variable}")
        with blaming(self.path):
            return self.file.read(variable, *index)

    def names(self, variable: str, dimension: str) -> list[str]:
        if not self.has(variable):
            return [""] * self.length(dimension)
        return [text(row) for row in self.read(variable)]

    def points(self) -> np.ndarray:
        axes = "xyz"[: self.length("num_dim")]
        if not self.size:
            return np.zeros((0, len(axes)), np.float32)
        columns = (
            self.read("coord") if self.has("coord") else [self.read(f"coord{a}") for a in axes]
        )
        return np.stack(list(columns), axis=1)

    @cached_property
    def block_ids(self) -> list[int]:
        """What identifies each element block among the pieces of a run."""
        count = self.length("num_el_blk")
        ids = self.read("eb_prop1").tolist() if self.has("eb_prop1") else []
        return ids if len(set(ids)) == count else list(range(1, count + 1))

    def nodal_values(self, step: int, name: str) -> np.ndarray:
        index = self.nodal.get(name)
        if index is not None and self.has("vals_nod_var"):
            return self._values("vals_nod_var", self.size, step, index)
        return self._values(f"vals_nod_var{0 if index is None else index + 1}", self.size, step)

    def element_values(self, step: int, name: str, block: int) -> np.ndarray:
        """The values in the block with this number, counted from 1."""
        variable = f"vals_elem_var{self.elemental.get(name, -1) + 1}eb{block}"
        return self._values(variable, self.length(f"num_el_in_blk{block}"), step)

    def _values(self, variable: str, size: int, *index: int) -> np.ndarray:
        """NaN where the file has no such variable, or never wrote it."""
        if not self.has(variable):
            return np.full(size, np.nan, np.float32)
        values = self.read(variable, *index)
        if values.shape != (size,):
            raise AvatarError(f"{self.path} is damaged: {variable} does not fit the mesh")
        if size and _UNWRITTEN in (values[0], values[-1]):
            values[values == _UNWRITTEN] = np.nan
        return values

    def _written_times(self) -> np.ndarray:
        """Leave out steps that have no time, and a last one that a job died in the middle of."""
        steps = self.schema.steps
        times = self.read("time_whole") if self.has("time_whole") else np.arange(steps)
        times = times[: np.argmax(np.append(times == _UNWRITTEN, True))]
        last_of_each_kind = {
            name[:8]: name for name in self.schema.variables if re.match("vals_(nod|elem)_", name)
        }
        for name in last_of_each_kind.values() if len(times) > 1 else ():
            corner = [length - 1 for length in self.schema.shape(name)[1:]]
            before, last = (self.read(name, len(times) - back, *corner) for back in (2, 1))
            if last == _UNWRITTEN != before:
                return times[:-1]
        return times


def text(characters: Any) -> str:
    """A name ends at its first NUL, and junk may follow."""
    return bytes(characters).partition(b"\0")[0].decode(errors="replace").strip()


def _distinct(names: list[str], kind: str) -> dict[str, int]:
    """Names are cut to a fixed length, so they can repeat: the second `a` becomes `a_2`."""
    indices: dict[str, int] = {}
    for index, name in enumerate(names):
        unique, count = name or f"{kind}_{index + 1}", 1
        while unique in indices or (unique != name and unique in names):
            count += 1
            unique = f"{name or kind}_{count}"
        indices[unique] = index
    return indices


def _open_container(path: Path) -> Container:
    with path.open("rb") as file:
        if file.read(4) in _CLASSIC:
            return ClassicFile(path)
    from avatar_plugins.exodus.hdf5 import Hdf5File

    return Hdf5File(path)
