"""Salome's MED files. meshio gives every step as a field of its own, and drops the ids."""

import re
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import meshio
import numpy as np
import pyvista as pv

from avatar_plugins.meshes.source import Source
from avatar_plugins.meshes.through_meshio import grid_of
from avatar_plugins.netcdf import NETCDF_LOCK, open_hdf5

#: meshio's name for a field at one of several steps.
_STEPPED = re.compile(r"(.*)\[(\d+)] - \S+")


def med(path: Path) -> Source:
    with NETCDF_LOCK:
        with path.open("rb") as stream:  # given the path, meshio would lock it and leave it open
            mesh = meshio.med.read(stream)
        with open_hdf5(path) as file:
            fields = file.get("CHA", {})
            clocks = {
                name: [float(field[key].attrs["PDT"]) for key in sorted(field)]
                for name, field in fields.items()
            }
            components = {name: _component_names(field) for name, field in fields.items()}
            (stored,) = file["ENS_MAA"].values()
            if "NOE" not in stored:
                (stored,) = stored.values()
            if "NUM" in stored["NOE"]:
                mesh.point_data["GlobalNodeId"] = stored["NOE/NUM"][()]
            if all("NUM" in cells for cells in stored["MAI"].values()):
                mesh.cell_data["GlobalElementId"] = [c["NUM"][()] for c in stored["MAI"].values()]
    for name, clock in clocks.items():
        if len(set(clock)) < len(clock):  # modes or iterations, which go by their order
            clocks[name] = list(map(float, range(len(clock))))
    times = sorted({time for clock in clocks.values() if len(clock) > 1 for time in clock}) or [0.0]
    bare = grid_of(mesh.points, [(block.type, block.data) for block in mesh.cells])

    def at(time: float, arrays: dict[str, Any]) -> dict[str, Any]:
        chosen = {}
        for name, values in arrays.items():
            if not (stepped := _STEPPED.fullmatch(name)) or stepped[1] not in clocks:
                chosen[name] = values
            elif clocks[stepped[1]][int(stepped[2])] == time:
                chosen[stepped[1]] = values
        return chosen

    def load(time: float) -> pv.UnstructuredGrid:
        grid = bare.copy(deep=False)
        for name, values in at(time, mesh.point_data).items():
            grid.point_data.set_array(values, name)
        for name, parts in at(time, mesh.cell_data).items():
            grid.cell_data.set_array(np.concatenate(_per_cell(mesh, parts)), name)
        for name, data in product(components, (grid.point_data, grid.cell_data)):
            for index, component in enumerate(components[name] if name in data else ()):
                data.GetArray(name).SetComponentName(index, component)
        return grid

    def contents() -> list[list[str]]:
        return [[name for name in clocks if time in clocks[name]] for time in times]

    steps: list[Callable[[], Any]] = [partial(load, time) for time in times]
    return Source("MED", times, steps, [path], contents=contents, former_step=len(times) - 1)


def _component_names(field: Any) -> list[str]:
    """They tell a tensor's order, which in Code_Aster is not VTK's."""
    return list(bytes(field.attrs.get("NOM", b"")).decode(errors="replace").split())


def _per_cell(mesh: meshio.Mesh, parts: list[np.ndarray | None]) -> list[np.ndarray]:
    """The mean over a cell's Gauss points, and NaN for the types of cell that have no values."""
    means = [part.mean(axis=1) if part is not None and part.ndim == 3 else part for part in parts]
    rows = [None if part is None else part.reshape(len(part), -1) for part in means]
    width = next(part.shape[1] for part in rows if part is not None)
    return [
        np.full((len(block), width), np.nan) if part is None else part
        for block, part in zip(mesh.cells, rows, strict=True)
    ]
