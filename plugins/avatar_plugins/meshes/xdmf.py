"""XDMF files, a step at a time.

meshio's own series reader takes only its own layout, and reads the mesh once even if it changes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, parse

import h5py
import meshio
import numpy as np
import pyvista as pv
from meshio.xdmf.common import translate_mixed_cells, xdmf_to_meshio_type

from avatar.plugin import AvatarError
from avatar_plugins.netcdf import NETCDF_LOCK

_CELL_TYPES = {name.lower(): kind for name, kind in xdmf_to_meshio_type.items()}
_KINDS = {"float": "f", "int": "i", "uint": "u", "char": "i", "uchar": "u"}
_GRID_NAME = re.compile(r"""@Name=["']([^"']*)""")
_TENSOR6_TO_VTK = [0, 3, 5, 1, 4, 2]


class Xdmf:
    def __init__(self, path: Path) -> None:
        self._path, self._root = path.absolute(), parse(path).getroot()
        if any(element.get("href") for element in self._root.iter()):
            raise AvatarError(f"{path} includes other XML files, which is not supported")
        self._named = {grid.get("Name"): grid for grid in reversed(list(self._root.iter("Grid")))}
        self._grids: dict[float | None, list[Element]] = defaultdict(list)
        for domain in self._root.iter("Domain"):
            for time, grid in _uniform_grids(domain, None):
                self._grids[time].append(grid)
        timeless = self._grids.pop(None, [])  # beside a series, they only hold its mesh
        self._grids = self._grids or {0.0: timeless}
        self.times = sorted(time for time in self._grids if time is not None)
        heavy = (item for item in self._root.iter("DataItem") if _format(item) in ("hdf", "binary"))
        self.files = list(dict.fromkeys(self._location(item)[0] for item in heavy))
        self._shape = lru_cache(1)(self._read_shape)

    def load(self, time: float) -> pv.MultiBlock:
        """Grids of one time that have equal meshes, one per function say, become one."""
        parts: list[tuple[pv.DataSet, pv.DataSet]] = []  # the bare shape, and it with arrays
        for grid in self._grids[time]:
            shape = self._shape(self._find(grid, "Topology"), self._find(grid, "Geometry"))
            part = next((part for bare, part in parts if bare is shape or bare == shape), None)
            if part is None:
                parts.append((shape, part := shape.copy(deep=False)))
            for attribute in grid.findall("Attribute"):
                self._add(attribute, part)
        return pv.MultiBlock([part for _, part in parts])

    def _find(self, grid: Element, tag: str) -> Element:
        """The grid's own element; or that of the grid it names; or the first in the file."""
        pointers = " ".join(f"{c.get('xpointer')} {c.get('Reference')} {c.text}" for c in grid)
        named = [self._named[n] for n in _GRID_NAME.findall(pointers) if n in self._named]
        for owner in (grid, *named, self._root):
            for found in owner.iter(tag):
                if "Reference" not in found.attrib:
                    return found
        raise AvatarError(f"{self._path} has no {tag}")

    def _read_shape(self, topology: Element, geometry: Element) -> pv.DataSet:
        kind = (topology.get("TopologyType") or topology.get("Type", "")).lower()
        layout = (geometry.get("GeometryType") or geometry.get("Type", "XYZ")).upper()
        axes = [self._values(item).ravel() for item in geometry.findall("DataItem")]
        if kind.endswith("mesh"):
            lengths = topology.get("Dimensions") or topology.attrib["NumberOfElements"]
            dimensions = [*map(int, reversed(lengths.split())), 1][:3]
            if kind.endswith("corectmesh"):  # these too are in z, y, x order
                origin, spacing = ([*axes[n][::-1], n][:3] for n in (0, 1))
                return pv.ImageData(dimensions=dimensions, spacing=spacing, origin=origin)
            if kind.endswith("rectmesh"):
                return pv.RectilinearGrid(*axes)
        points = np.column_stack(axes).reshape(-1, len(layout.replace("_", "")))
        if kind.endswith("smesh"):
            grid = pv.StructuredGrid()
            grid.points = np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
            grid.dimensions = dimensions
            return grid
        return pv.from_meshio(meshio.Mesh(points, self._cells(topology, kind, len(points))))

    def _cells(self, topology: Element, kind: str, size: int) -> Any:
        if (item := topology.find("DataItem")) is None:
            nodes = np.arange(size)
        else:
            nodes = self._values(item).astype(np.int64)
        if kind == "mixed":
            return translate_mixed_cells(nodes.ravel())
        if kind not in _CELL_TYPES:
            raise AvatarError(f"{self._path}: the topology {kind} is not supported")
        count = int(topology.get("NumberOfElements") or topology.get("Dimensions") or len(nodes))
        return [(_CELL_TYPES[kind], nodes.reshape(count, -1) - int(topology.get("BaseOffset", 0)))]

    def _add(self, attribute: Element, part: pv.DataSet) -> None:
        centre = attribute.get("Center", "Node").lower()
        if centre in ("node", "cell"):
            data = part.point_data if centre == "node" else part.cell_data
            size = part.n_points if centre == "node" else part.n_cells
            values = self._values(attribute.findall("DataItem")[0]).reshape(size, -1)
            if attribute.get("AttributeType") == "Tensor6":
                values = values[:, _TENSOR6_TO_VTK]
            data.set_array(values, attribute.attrib["Name"])

    def _values(self, item: Element) -> np.ndarray:
        if item.get("ItemType", "Uniform").lower() != "uniform" or "Reference" in item.attrib:
            raise AvatarError(f"{self._path}: computed and referenced data items are not supported")
        if _format(item) == "hdf":
            path, name = self._location(item)
            with NETCDF_LOCK, h5py.File(path) as file:  # the two may share one HDF5 library
                values = file[name][()]
            return values.astype(values.dtype.newbyteorder("="), copy=False)
        kind = (item.get("DataType") or item.get("NumberType", "Float")).lower()
        shape = [int(length) for length in item.attrib["Dimensions"].split()]
        if _format(item) == "xml":
            return np.array((item.text or "").split(), _KINDS[kind] + "8").reshape(shape)
        dtype = _KINDS[kind] + item.get("Precision", "1" if "char" in kind else "4")
        order = ">" if item.get("Endian") == "Big" else "="
        path, skipped = self._location(item)[0], int(item.get("Seek", 0))
        values = np.fromfile(path, order + dtype, int(np.prod(shape)), offset=skipped)
        return values.astype(dtype).reshape(shape)

    def _location(self, item: Element) -> tuple[Path, str]:
        text = (item.text or "").strip()
        file, _, name = text.rpartition(":") if _format(item) == "hdf" else (text, "", "")
        return self._path.parent / file, name


def _format(item: Element) -> str:
    return item.get("Format", "XML").lower()


def _uniform_grids(parent: Element, time: float | None) -> Iterator[tuple[float | None, Element]]:
    is_temporal = parent.get("CollectionType", "").lower() == "temporal"
    listed = parent.findtext("Time[@TimeType='List']/DataItem", "").split()
    for index, grid in enumerate(parent.findall("Grid")):
        own = float(listed[index] if listed else index) if is_temporal else time
        if (stamp := grid.find("Time[@Value]")) is not None:
            own = float(stamp.attrib["Value"])
        if grid.find("Grid") is None:
            yield own, grid
        else:
            yield from _uniform_grids(grid, own)
