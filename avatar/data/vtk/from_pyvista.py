"""PyVista objects as datasets. Importing this module loads VTK."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyvista as pv

from avatar.data.cells import Block, element_field_names, node_ids
from avatar.data.dataset import Dataset, Field
from avatar.data.elements import ElementDataset
from avatar.data.geometry import Geometry
from avatar.data.grid import Grid
from avatar.data.mesh import Mesh
from avatar.data.vtk.blocks import PART, blocks_of, single_grid
from avatar.errors import AvatarError

_COMPONENTS = {
    2: ["x", "y"],
    3: ["x", "y", "z"],
    6: ["xx", "yy", "zz", "xy", "yz", "xz"],
    9: [row + column for row in "xyz" for column in "xyz"],
}
_COMPONENT_NAME = re.compile(r"([xyz]{1,2})|[a-z]*([123]{2})", re.I)
_NODE_IDS = re.compile(r"global_?(node|point)?_?ids?|(pedigree)?_?node_?ids?|ids", re.I)


def from_pyvista(mesh: Any, name: str = "mesh") -> Dataset:
    """One step with the object's points as sites. The object is left as it is."""
    return VtkDataset(Snapshot(mesh, name), name)


@dataclass(frozen=True)
class _Column:
    field: Field
    values: np.ndarray


class Snapshot:
    """One PyVista object as a geometry and fields. `grid` is a single dataset with its arrays."""

    def __init__(self, data: Any, source: object) -> None:
        self._source = source
        self.grid, self._parts = single_grid(data, source)
        self._is_image = isinstance(self.grid, pv.ImageData)
        nodal = dict(_columns(self.grid.point_data, self.grid.n_points, source))
        cellular = dict(_columns(self.grid.cell_data, self.grid.n_cells, source))
        cellular.pop(PART, None)
        self._columns = {name: _Column(Field(name), values) for name, values in nodal.items()}
        for field, name in element_field_names(cellular, nodal).items():
            self._columns[field] = _Column(Field(field, "element"), cellular[name])
        self.fields = {name: column.field for name, column in self._columns.items()}

    @cached_property
    def geometry(self) -> Geometry:
        grid = self.grid
        if self._is_image:
            shape = grid.dimensions[::-1]
            return Grid(shape[shape[0] == 1 :], grid.spacing, grid.GetPoint(0))
        ids, kept, _ = self._nodes
        points = np.array(grid.points[kept])
        is_flat = not points[:, 2].any() and not any(name.endswith("_z") for name in self.fields)
        return Mesh(points[:, : 3 - is_flat], [block for block, _ in self._blocks], ids)

    @property
    def sites(self) -> np.ndarray | slice:
        """The site of each point of `grid`."""
        merged = self._nodes[2]
        return slice(None) if merged is None else merged

    def read(self, name: str) -> np.ndarray:
        column = self._columns[name]
        values = np.array(column.values, "u1" if column.values.dtype == bool else None)
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
        if column.field.location == "site":
            return values[self._nodes[1]]
        if self._is_image:
            return values
        return np.concatenate([values[:0], *(values[cells] for _, cells in self._blocks)])

    @cached_property
    def _blocks(self) -> list[tuple[Block, np.ndarray]]:
        return blocks_of(self.grid, self._parts, self._nodes[2], self._source)

    @cached_property
    def _nodes(self) -> tuple[np.ndarray | None, np.ndarray | slice, np.ndarray | None]:
        """The ids and, where parts repeat border nodes, each site's point and each point's site."""
        ids = None if self._is_image else _find_ids(self.grid)
        if ids is not None:
            distinct, kept, sites = np.unique(ids, return_index=True, return_inverse=True)
            points = np.asarray(self.grid.points)
            if len(distinct) < len(ids) and np.array_equal(points[kept][sites], points):
                return distinct, kept, sites
        return node_ids(ids, self.grid.n_points, self._source), slice(None), None


class VtkDataset(ElementDataset):
    """A dataset whose steps are PyVista objects."""

    format = "PyVista"

    def __init__(self, snapshot: Snapshot, name: str) -> None:
        super().__init__(Path(name), snapshot.fields.values())
        self.files, self._snapshot, self._geometry = [], snapshot, snapshot.geometry

    def snapshot(self, step: int) -> Snapshot:
        return self._snapshot

    def geometry(self, step: int = 0) -> Geometry:
        return self._geometry

    def read_sites(self, step: int, field: str) -> np.ndarray:
        return self._snapshot.read(field)

    read_elements = read_sites


def _columns(data: Any, size: int, source: object) -> Iterator[tuple[str, np.ndarray]]:
    """The numeric arrays, a component at a time."""
    names = list(data.keys())
    for name in names:
        values = np.asarray(data[name])
        if values.dtype.kind not in "biuf":
            continue
        if len(values) != size:
            raise AvatarError(f"{source}: {name} has {len(values)} values where {size} belong")
        values = values.reshape(size, -1) if size else values.reshape(0, 1)
        if values.shape[1] == 1:
            yield name, values[:, 0]
            continue
        for suffix, column in zip(_suffixes(data.GetArray(name)), values.T, strict=True):
            field = f"{name}_{suffix}"
            yield f"{name}_component_{suffix}" if field in names else field, column


def _suffixes(array: Any) -> list[str]:
    """The array's own names for its components if they tell the axes; else VTK's order."""
    count = array.GetNumberOfComponents()
    named = [_COMPONENT_NAME.fullmatch(array.GetComponentName(n) or "") for n in range(count)]
    own = list(dict.fromkeys((match[1] or match[2]).lower() for match in named if match))
    return own if len(own) == count else _COMPONENTS.get(count, [str(n + 1) for n in range(count)])


def _find_ids(grid: pv.DataSet) -> np.ndarray | None:
    marked = grid.GetPointData().GetGlobalIds()
    names = [marked.GetName()] if marked else filter(_NODE_IDS.fullmatch, grid.point_data.keys())
    arrays = (np.array(grid.point_data[name]) for name in names)
    return next((ids for ids in arrays if ids.ndim == 1 and ids.dtype.kind in "iu"), None)
