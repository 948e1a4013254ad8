"""XDMF files, a step at a time.

meshio's own series reader takes only its own layout, and reads the mesh once even if it changes.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, parse

import numpy as np
import pyvista as pv
from meshio.xdmf.common import translate_mixed_cells, xdmf_to_meshio_type

from avatar.plugin import AvatarError, listing
from avatar_plugins.meshes.loading import present
from avatar_plugins.meshes.numbered import unnumbered
from avatar_plugins.meshes.source import Source
from avatar_plugins.meshes.through_meshio import grid_of
from avatar_plugins.netcdf import NETCDF_LOCK, open_hdf5

_CELL_TYPES = {name.lower(): kind for name, kind in xdmf_to_meshio_type.items()}
_KINDS = {"float": "f", "int": "i", "uint": "u", "char": "i", "uchar": "u"}
_GRID_NAME = re.compile(r"""@Name=["']([^"']*)""")
_TENSOR6_TO_VTK = [0, 3, 5, 1, 4, 2]
_SIMPLICES = {"interval": 1, "triangle": 2, "tetrahedron": 3}


def xdmf(path: Path, with_functions: bool = True) -> Source:
    file = _XdmfFile(path, with_functions)
    steps: list[Callable[[], Any]] = [partial(file.load, time) for time in file.times]
    notes = [f"not at nodes or cells, and left out: {listing(file.unread)}"] if file.unread else []
    files = [path, *present(path, file.files)]
    return Source("XDMF", file.times, steps, files, notes=notes, contents=file.contents)


class _XdmfFile:
    def __init__(self, path: Path, with_functions: bool) -> None:
        self._path = path.absolute()
        self._root = parse(path).getroot()
        self._with_functions = with_functions
        if any(element.get("href") for element in self._root.iter()):
            raise AvatarError(f"{path} includes other XML files, which is not supported")
        self._named = {grid.get("Name"): grid for grid in reversed(list(self._root.iter("Grid")))}
        self._grids: dict[float | None, list[Element]] = defaultdict(list)
        for domain in self._root.iter("Domain"):
            for time, grid in self._uniform_grids(domain, None):
                self._grids[time].append(grid)
        timeless = self._grids.pop(None, [])  # beside a series, they only hold its mesh
        self._grids = self._grids or {0.0: timeless}
        self.times = sorted(time for time in self._grids if time is not None)
        heavy = (item for item in self._root.iter("DataItem") if _format(item) in ("hdf", "binary"))
        self.files = list(dict.fromkeys(self._location(item)[0] for item in heavy))
        self.unread = {
            attribute.get("Name"): None
            for attribute in self._root.iter("Attribute")
            if _centre(attribute) not in ("node", "cell") and not _is_function(attribute)
        }
        self._shape = lru_cache(1)(self._read_shape)

    def contents(self) -> Iterator[list[str]]:
        for time in self.times:
            attributes = (entry for grid in self._grids[time] for entry in grid.iter("Attribute"))
            yield [attribute.get("Name", "") for attribute in attributes]

    def load(self, time: float) -> list[tuple[str, pv.DataSet]]:
        """Grids of one time that have equal meshes, one per function say, become one.

        Those whose names differ only by numbers are the pieces of a part.
        """
        seen: list[tuple[pv.DataSet, pv.DataSet]] = []  # the bare shape, and it with arrays
        parts = []
        for grid in self._grids[time]:
            shape = self._shape(self._find(grid, "Topology"), self._find(grid, "Geometry"))
            piece = next((piece for bare, piece in seen if bare is shape or bare == shape), None)
            if piece is None:
                piece = shape.copy(deep=False)
                seen.append((shape, piece))
                parts.append((unnumbered(grid.get("Name", "")), piece))
            for attribute in grid.findall("Attribute"):
                self._add(attribute, piece)
        return parts

    def _uniform_grids(
        self, parent: Element, time: float | None
    ) -> Iterator[tuple[float | None, Element]]:
        grids = parent.findall("Grid")
        times: Sequence[float | None] = [time] * len(grids)
        if parent.get("CollectionType", "").lower() == "temporal":
            times = self._stated_times(parent, len(grids)) or range(len(grids))
        if len(times) < len(grids):
            raise AvatarError(f"{self._path} lists {len(times)} times for {len(grids)} steps")
        for grid, inherited in zip(grids, times, strict=False):
            is_series = grid.get("CollectionType", "").lower() == "temporal"
            stated = [] if is_series else self._stated_times(grid, 1)
            when = stated[0] if stated else inherited
            if grid.find("Grid") is None:
                yield when, grid
            else:
                yield from self._uniform_grids(grid, when)

    def _stated_times(self, grid: Element, count: int) -> list[float]:
        """A single time, a list, a start with a stride, or the ends of a range."""
        if (stamp := grid.find("Time")) is None:
            return []
        item = stamp.find("DataItem")
        words = stamp.get("Value", "").split() if item is None else self._values(item).ravel()
        numbers = list(map(float, words))
        kind = (stamp.get("TimeType") or stamp.get("Type", "")).lower()
        if kind == "hyperslab":
            return [numbers[0] + n * numbers[1] for n in range(count)]
        if kind == "range":
            return list(np.linspace(numbers[0], numbers[1], count).tolist())
        return numbers if len(numbers) > 1 or count == 1 else []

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
                origin = [*axes[0][::-1], 0][:3]
                spacing = [*axes[1][::-1], 1][:3]
                return pv.ImageData(dimensions=dimensions, spacing=spacing, origin=origin)
            if kind.endswith("rectmesh"):
                return pv.RectilinearGrid(*axes)
        points = np.column_stack(axes).reshape(-1, len(layout.replace("_", "")))
        if kind.endswith("smesh"):
            grid = pv.StructuredGrid()
            grid.points = np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
            grid.dimensions = dimensions
            return grid
        return grid_of(points, self._cells(topology, kind, len(points)))

    def _cells(self, topology: Element, kind: str, size: int) -> list[tuple[str, np.ndarray]]:
        if (item := topology.find("DataItem")) is None:
            nodes = np.arange(size)
        else:
            nodes = self._values(item).astype(np.int64, copy=False)
        if kind == "mixed":
            return [(block.type, block.data) for block in translate_mixed_cells(nodes.ravel())]
        if kind not in _CELL_TYPES:
            raise AvatarError(f"{self._path}: the topology {kind} is not supported")
        count = int(topology.get("NumberOfElements") or topology.get("Dimensions") or len(nodes))
        return [(_CELL_TYPES[kind], nodes.reshape(count, -1) - int(topology.get("BaseOffset", 0)))]

    def _add(self, attribute: Element, part: pv.DataSet) -> None:
        centre = _centre(attribute)
        if _is_function(attribute):
            if self._with_functions:
                self._add_function(attribute, part)
        elif centre in ("node", "cell"):
            data = part.point_data if centre == "node" else part.cell_data
            size = part.n_points if centre == "node" else part.n_cells
            values = self._values(attribute.findall("DataItem")[0]).reshape(size, -1)
            if attribute.get("AttributeType") == "Tensor6":
                values = values[:, _TENSOR6_TO_VTK]
            data.set_array(values, attribute.attrib["Name"])

    def _add_function(self, attribute: Element, part: pv.DataSet) -> None:
        """FEniCS's checkpoints list each cell's degrees of freedom, a component at a time.

        Within a component, those at the corners come first.
        """
        name = attribute.attrib["Name"]
        degree = int(attribute.attrib["ElementDegree"])
        dimension = _SIMPLICES.get(attribute.get("ElementCell", ""), 0)
        numbers, values = (self._values(item).ravel() for item in attribute.findall("DataItem")[:2])
        per_component = math.comb(degree + dimension, degree)
        by_cell = values[numbers.astype(np.int64)].reshape(part.n_cells, -1, per_component)
        if by_cell.shape[1] == 4:  # a tensor in the plane
            by_cell = np.insert(by_cell, [2, 4, 4, 4, 4], 0, axis=1)
        if attribute.get("ElementFamily") in ("DG", "DQ"):
            part.cell_data.set_array(by_cell.mean(axis=2), name)
            return
        corners = part.cell_connectivity.reshape(part.n_cells, -1)
        nodal = np.full((part.n_points, by_cell.shape[1]), np.nan)
        nodal[corners] = by_cell[:, :, : corners.shape[1]].transpose(0, 2, 1)
        part.point_data.set_array(nodal, name)

    def _values(self, item: Element) -> np.ndarray:
        if item.get("ItemType", "Uniform").lower() != "uniform" or "Reference" in item.attrib:
            raise AvatarError(f"{self._path}: computed and referenced data items are not supported")
        if _format(item) == "hdf":
            path, name = self._location(item)
            with NETCDF_LOCK, open_hdf5(path) as file:
                values = file[name][()]
            return values.astype(values.dtype.newbyteorder("="), copy=False)
        kind = (item.get("DataType") or item.get("NumberType", "Float")).lower()
        shape = [int(length) for length in item.attrib["Dimensions"].split()]
        if _format(item) == "xml":
            return np.array((item.text or "").split(), _KINDS[kind] + "8").reshape(shape)
        dtype = _KINDS[kind] + item.get("Precision", "1" if "char" in kind else "4")
        order = ">" if item.get("Endian") == "Big" else "="
        path, _ = self._location(item)
        skipped = int(item.get("Seek", 0))
        values = np.fromfile(path, order + dtype, int(np.prod(shape)), offset=skipped)
        return values.astype(dtype).reshape(shape)

    def _location(self, item: Element) -> tuple[Path, str]:
        text = (item.text or "").strip()
        file, _, name = text.rpartition(":") if _format(item) == "hdf" else (text, "", "")
        return self._path.parent / file, name


def _format(item: Element) -> str:
    return item.get("Format", "XML").lower()


def _centre(attribute: Element) -> str:
    return attribute.get("Center", "Node").lower()


def _is_function(attribute: Element) -> bool:
    """Whether it is a Lagrange function on simplices, or one that is constant in each cell."""
    return (
        attribute.get("ItemType") == "FiniteElementFunction"
        and attribute.get("ElementFamily") in ("CG", "DG", "Q", "DQ")
        and (attribute.get("ElementCell") in _SIMPLICES or attribute.get("ElementDegree") == "0")
    )
