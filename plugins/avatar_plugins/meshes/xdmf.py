"""XDMF files of unstructured grids, a step at a time.

meshio's own series reader takes only its own layout, and reads the mesh once even if it changes.
"""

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

from avatar.errors import AvatarError
from avatar_plugins.netcdf import NETCDF_LOCK

_CELL_TYPES = {name.lower(): kind for name, kind in xdmf_to_meshio_type.items()}
_KINDS = {"float": "f", "int": "i", "uint": "u", "char": "i", "uchar": "u"}
_TENSOR6_TO_VTK = [0, 3, 5, 1, 4, 2]


class Xdmf:
    """A grid that includes its mesh by reference has the first mesh in the file."""

    def __init__(self, path: Path) -> None:
        self._path, self._root = path.absolute(), parse(path).getroot()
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
        """Grids of one time that share a mesh, one per function say, become one."""
        parts: dict[tuple[Element, Element], pv.UnstructuredGrid] = {}
        for grid in self._grids[time]:
            key = self._part(grid, "Topology"), self._part(grid, "Geometry")
            if key not in parts:
                parts[key] = self._shape(*key).copy(deep=False)
            for attribute in grid.findall("Attribute"):
                self._add(attribute, parts[key])
        return pv.MultiBlock(list(parts.values()))

    def _part(self, grid: Element, tag: str) -> Element:
        own = (found for found in grid.findall(tag) if "Reference" not in found.attrib)
        if (found := next(own, self._root.find(f".//{tag}"))) is None:
            raise AvatarError(f"{self._path} has no {tag}")
        return found

    def _read_shape(self, topology: Element, geometry: Element) -> pv.UnstructuredGrid:
        kind = topology.get("TopologyType") or topology.get("Type", "")
        if kind.lower() not in (*_CELL_TYPES, "mixed"):
            raise AvatarError(f"{self._path}: the topology {kind} is not supported")
        layout = (geometry.get("GeometryType") or geometry.get("Type", "XYZ")).upper()
        axes = [self._values(item).ravel() for item in geometry.findall("DataItem")]
        points = np.column_stack(axes).reshape(-1, len(layout.replace("_", "")))
        if (item := topology.find("DataItem")) is None:
            nodes = np.arange(len(points))
        else:
            nodes = self._values(item).astype(np.int64) - int(topology.get("BaseOffset", 0))
        if kind.lower() == "mixed":
            cells: Any = translate_mixed_cells(nodes.ravel())
        else:
            count = int(topology.get("NumberOfElements", len(nodes)))
            cells = [(_CELL_TYPES[kind.lower()], nodes.reshape(count, -1))]
        return pv.from_meshio(meshio.Mesh(points, cells))

    def _add(self, attribute: Element, part: pv.UnstructuredGrid) -> None:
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
