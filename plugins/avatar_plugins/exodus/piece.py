"""One Exodus file: its steps, its variables, and where their values are kept."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from avatar.plugin import AvatarError, blaming
from avatar_plugins.exodus.classic import ClassicFile
from avatar_plugins.exodus.container import Container
from avatar_plugins.netcdf import CLASSIC_SIGNATURES, HDF5_SIGNATURE, UNWRITTEN, signature

_EXODUS_NAME = re.compile(r".*\.(e|exo|ex2|exii|exoii|g|gen|par)(-s[.\d]+)?(\.\d+\.\d+)?", re.I)
#: Where a decomposition keeps the ids of the model, having put positions in the usual maps.
_ORIGINAL_IDS = "original_global_id_map"


def is_exodus(path: Path) -> bool:
    """By the dimensions; or, where the file is too broken to list them, by its name."""
    with path.open("rb") as file:
        start = file.read(4096)
    if not start.startswith((*CLASSIC_SIGNATURES, HDF5_SIGNATURE)):
        return False
    try:
        container = _open_container(path)
    except Exception:
        return b"len_string" in start or bool(_EXODUS_NAME.fullmatch(path.name))
    dimensions = container.schema.dimensions
    return "num_dim" in dimensions and not {"num_nodes", "len_string"}.isdisjoint(dimensions)


class Piece:
    """`nodal` and `elemental` give each variable's index in the file, by a name that is unique.

    A piece needs nothing from the other files of its run.
    """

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
            self.times = self._finished(self._written_times())

    @property
    def is_truncated(self) -> bool:
        return len(self.times) < self.schema.steps + self.file.steps_cut

    def length(self, dimension: str) -> int:
        return self.schema.dimensions.get(dimension, 0)

    def has(self, variable: str) -> bool:
        return variable in self.schema.variables

    def read(self, variable: str, *index: int, places: np.ndarray | None = None) -> np.ndarray:
        """`index` fixes the leading dimensions, and `places` choose along the last."""
        if not self.has(variable):
            raise AvatarError(f"{self.path} is damaged: it lacks {variable}")
        with blaming(self.path):
            if places is None:
                return self.file.read(variable, *index)
            if places.max(initial=0) >= self.schema.shape(variable)[-1]:
                raise AvatarError(f"{self.path} is damaged: {variable} does not fit the mesh")
            return self.file.take(variable, places, *index)

    def names(self, variable: str, dimension: str) -> list[str]:
        if not self.has(variable):
            return [""] * self.length(dimension)
        return [text(row) for row in self.read(variable)]

    def points(self, nodes: np.ndarray | None = None) -> np.ndarray:
        axes = "xyz"[: self.length("num_dim")]
        if not self.size:
            return np.zeros((0, len(axes)), np.float32)
        if self.has("coord"):
            columns = [self.read("coord", axis, places=nodes) for axis in range(len(axes))]
        else:
            columns = [self.read(f"coord{axis}", places=nodes) for axis in axes]
        return np.stack(columns, axis=1)

    @cached_property
    def block_ids(self) -> list[int]:
        """What identifies each element block among the pieces of a run."""
        count = self.length("num_el_blk")
        ids = self.read("eb_prop1").tolist() if self.has("eb_prop1") else []
        return ids if len(set(ids)) == count else list(range(1, count + 1))

    @cached_property
    def block_sizes(self) -> list[int]:
        return [self.length(f"num_el_in_blk{n + 1}") for n in range(len(self.block_ids))]

    def node_ids(self) -> np.ndarray | None:
        return self._ids("node", "nmap_names")

    def element_ids(self) -> np.ndarray | None:
        return self._ids("elem", "emap_names")

    def nodal_values(self, step: int, name: str, nodes: np.ndarray | None = None) -> np.ndarray:
        """At all nodes, or at these."""
        index = self.nodal.get(name, -1)
        if index >= 0 and self.has("vals_nod_var"):
            return self._values("vals_nod_var", self.size, nodes, step, index)
        return self._values(f"vals_nod_var{index + 1}", self.size, nodes, step)

    def element_values(
        self, step: int, name: str, elements: np.ndarray | None = None
    ) -> np.ndarray:
        """Block after block: at all elements, or at these, which ascend."""
        number = self.elemental.get(name, -1) + 1
        parts = []
        start = 0
        for block, size in enumerate(self.block_sizes, 1):
            places = None
            if elements is not None:
                first, last = elements.searchsorted([start, start + size])
                places = elements[first:last] - start
            if places is None or len(places):
                parts.append(self._values(f"vals_elem_var{number}eb{block}", size, places, step))
            start += size
        return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, np.float32), *parts])

    def _ids(self, kind: str, map_names: str) -> np.ndarray | None:
        names = [name.lower() for name in self.names(map_names, f"num_{kind}_maps")]
        if _ORIGINAL_IDS in names:
            return self.read(f"{kind}_map{names.index(_ORIGINAL_IDS) + 1}")
        return self.read(f"{kind}_num_map") if self.has(f"{kind}_num_map") else None

    def _values(
        self, variable: str, size: int, places: np.ndarray | None, *index: int
    ) -> np.ndarray:
        """NaN where the file has no such variable, or never wrote it."""
        if not self.has(variable):
            return np.full(size if places is None else len(places), np.nan, np.float32)
        if self.schema.shape(variable)[len(index) :] != (size,):
            raise AvatarError(f"{self.path} is damaged: {variable} does not fit the mesh")
        values = self.read(variable, *index, places=places)
        if (fill := self.schema.variables[variable].attributes.get("_FillValue")) is not None:
            values[values == fill] = np.nan
        if not values.max(initial=0) < UNWRITTEN:  # true of NaN too
            values[values == UNWRITTEN] = np.nan
        return values

    @cached_property
    def _last_variables(self) -> list[str]:
        """The nodal and the element variable that a step is finished with."""
        names = (name for name in self.schema.variables if re.match("vals_(nod|elem)_", name))
        return list({name.split("_")[1]: name for name in names}.values())

    def _written_times(self) -> np.ndarray:
        """Leave out the steps that still hold netCDF's fill value for their time, or at the end."""
        steps = self.schema.steps
        times = self.read("time_whole") if self.has("time_whole") else np.arange(steps)
        times = times[: np.argmax(np.append(times == UNWRITTEN, True))]
        for name in self._last_variables if len(times) > 1 else ():
            corner = [length - 1 for length in self.schema.shape(name)[1:]]
            before, last = (self.read(name, len(times) - back, *corner) for back in (2, 1))
            if last == UNWRITTEN != before:
                return times[:-1]
        return times

    def _finished(self, times: np.ndarray) -> np.ndarray:
        """The Exodus library does not fill, so a job that is killed within a step leaves zeros.

        IOSS notes the time of each step that it has finished. Without that note, a step whose time
        has fallen back to zero, and whose last values are all zero, was never written.
        """
        stop = len(times)
        if (noted := self.schema.attributes.get("last_written_time")) is not None:
            finished = np.ravel(noted)[0].astype(times.dtype)
            while stop and times[stop - 1] > finished:
                stop -= 1
        while stop and times[stop - 1] == 0 and times[:stop].max() > 0:
            if noted is None and any(self.read(n, stop - 1).any() for n in self._last_variables):
                break
            stop -= 1
        return times if stop == len(times) else self._finished(times[:stop])


class FormerPiece(Piece):
    """As version 0.1 read it: with unfinished steps, and blind to the original ids."""

    def node_ids(self) -> np.ndarray | None:
        return self.read("node_num_map") if self.has("node_num_map") else None

    def _finished(self, times: np.ndarray) -> np.ndarray:
        return times


def text(characters: Any) -> str:
    """A name ends at its first NUL, and junk may follow."""
    return bytes(characters).partition(b"\0")[0].decode(errors="replace").strip()


def _distinct(names: list[str], kind: str) -> dict[str, int]:
    """Names are cut to a fixed length, so they can repeat: the second `a` becomes `a_2`."""
    indices: dict[str, int] = {}
    for index, name in enumerate(names):
        unique = name or f"{kind}_{index + 1}"
        count = 1
        while unique in indices or (unique != name and unique in names):
            count += 1
            unique = f"{name or kind}_{count}"
        indices[unique] = index
    return indices


def _open_container(path: Path) -> Container:
    if signature(path) in CLASSIC_SIGNATURES:
        return ClassicFile(path)
    from avatar_plugins.exodus.hdf5 import Hdf5File

    return Hdf5File(path)
