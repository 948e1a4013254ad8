"""The cells of PyVista objects as blocks. Importing this module loads VTK."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyvista as pv
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkCellTypeUtilities
from vtkmodules.vtkFiltersCore import vtkAppendFilter

from avatar.data.cells import NODE_COUNTS, POLYHEDRON, Block, polyhedra, ragged_take, renumbered
from avatar.errors import AvatarError

#: The cell array that tells which part of a multi-block dataset each cell came from.
PART = "vtkCompositeIndex"
_BLOCK_ARRAYS = (PART, "ObjectId", "object_id", "BlockId", "block", "gmsh:physical")
#: Pixels and voxels become quadrilaterals and hexahedra.
_STRAIGHTENED = {8: (9, [0, 1, 3, 2]), 11: (12, [0, 1, 3, 2, 4, 5, 7, 6])}


def single_grid(data: Any, source: object) -> tuple[pv.DataSet, list[str]]:
    """A shallow copy with all parts in one dataset, and the names of those parts."""
    parts = [(name, part.copy(deep=False)) for name, part in _leaves(pv.wrap(data), "")]
    if not parts:
        raise AvatarError(f"{source} holds no points")
    if len(parts) == 1:
        return parts[0][1], []
    grids = [part for _, part in parts]
    _share_arrays([(grid.point_data, grid.n_points) for grid in grids])
    _share_arrays([(grid.cell_data, grid.n_cells) for grid in grids])
    append = vtkAppendFilter()
    for index, grid in enumerate(grids):
        grid.cell_data.set_array(np.full(grid.n_cells, index, np.int32), PART)
        append.AddInputData(grid)
    append.Update()
    return pv.wrap(append.GetOutput()), [
        name or f"part {n}" for n, (name, _) in enumerate(parts, 1)
    ]


def blocks_of(
    grid: pv.DataSet, parts: list[str], sites: np.ndarray | None, source: object
) -> list[tuple[Block, np.ndarray]]:
    """A block per part and cell type, each with the indices of its cells in `grid`."""
    if not grid.n_cells:
        return []
    labels = _block_labels(grid)
    if not isinstance(grid, pv.UnstructuredGrid):
        grid = grid.cast_to_unstructured_grid()
    nodes, offsets = _lists(grid.GetCells(), grid.n_points, source)
    keys = np.where(np.diff(offsets) > 0, labels * 256 + grid.celltypes, 0)
    order = np.argsort(keys, kind="stable")
    found = []
    for cells in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        label, cell_type = divmod(int(keys[cells[0]]), 256)
        if cell_type == pv.CellType.EMPTY_CELL:
            continue
        name = parts[label] if parts else f"block {label}"
        if cell_type == POLYHEDRON:
            block = _polyhedra(grid, name, cells, source)
        else:
            block = _block(name, cell_type, *ragged_take(nodes, offsets, cells), source)
        found.append((block if sites is None else renumbered(block, sites), cells))
    return found


def _leaves(data: Any, name: str) -> Iterator[tuple[str, pv.DataSet]]:
    if isinstance(data, pv.MultiBlock):
        for own, part in zip(data.keys(), data, strict=True):
            yield from _leaves(part, own or name)
    elif isinstance(data, pv.PartitionedDataSet):
        for part in data:
            yield from _leaves(part, name)
    elif isinstance(data, pv.DataSet) and data.n_points:
        yield name, data


def _share_arrays(parts: list[tuple[Any, int]]) -> None:
    """Give all parts the same numeric arrays, NaN where one is absent, or appending drops them."""
    kinds: dict[str, list[np.ndarray]] = {}
    for data, _ in parts:
        for name, values in data.items():
            if values.dtype.kind in "biuf":
                kinds.setdefault(name, []).append(values)
    for name, arrays in kinds.items():
        if len(arrays) < len(parts) or len({values.dtype for values in arrays}) > 1:
            for data, size in parts:
                blank = np.full((size, *arrays[0].shape[1:]), np.nan)
                data.set_array(np.array(data.get(name, blank), float), name)


def _block_labels(grid: pv.DataSet) -> np.ndarray:
    arrays = (grid.cell_data[name] for name in _BLOCK_ARRAYS if name in grid.cell_data)
    whole = (array for array in arrays if array.ndim == 1 and array.dtype.kind in "iu")
    return np.asarray(next(whole, np.ones(grid.n_cells)), np.int64)


def _block(
    name: str, cell_type: int, nodes: np.ndarray, offsets: np.ndarray, source: object
) -> Block:
    cell_type, order = _STRAIGHTENED.get(cell_type, (cell_type, None))
    if cell_type in NODE_COUNTS and (np.diff(offsets) != NODE_COUNTS[cell_type]).any():
        raise AvatarError(f"{source} is damaged: cells have the wrong number of points")
    if order:
        nodes = nodes.reshape(-1, len(order))[:, order].ravel()
    return Block(name, cell_type, vtkCellTypeUtilities.GetDimension(cell_type), nodes, offsets)


def _polyhedra(grid: pv.UnstructuredGrid, name: str, cells: np.ndarray, source: object) -> Block:
    nodes, offsets = _lists(grid.GetPolyhedronFaces(), grid.n_points, source)
    locations = _lists(grid.GetPolyhedronFaceLocations(), len(offsets) - 1, source)
    faces, own = ragged_take(*locations, cells)
    return polyhedra(name, *ragged_take(nodes, offsets, faces), own)


def _lists(cells: Any, limit: int, source: object) -> tuple[np.ndarray, np.ndarray]:
    """The entries and offsets of a cell array. Kernels rely on this check."""
    entries, offsets = map(vtk_to_numpy, (cells.GetConnectivityArray(), cells.GetOffsetsArray()))
    is_ordered = offsets[0] == 0 and offsets[-1] == len(entries) and (np.diff(offsets) >= 0).all()
    if not is_ordered or entries.min(initial=0) < 0 or entries.max(initial=0) >= limit:
        raise AvatarError(f"{source} is damaged: its cells point outside the mesh")
    return entries, offsets.astype(np.int64)
