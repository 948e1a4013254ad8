"""The cells of PyVista objects as blocks. Importing this module loads VTK."""

from typing import Any

import numpy as np
import pyvista as pv
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkCellTypeUtilities

from avatar.data.cells import NODE_COUNTS, POLYHEDRON, Block, polyhedra, ragged_take
from avatar.data.vtk.parts import PART, PART_NAMES
from avatar.errors import AvatarError

_BLOCK_ARRAYS = (
    *(PART, "ObjectId", "object_id", "BlockId", "block", "gmsh:physical"),
    *("nastran:ref", "medit:ref", "tetgen:ref", "avsucd:material", "su2:tag", "cell_tags"),
)
#: Pixels and voxels become quadrilaterals and hexahedra.
_STRAIGHTENED = {8: (9, [0, 1, 3, 2]), 11: (12, [0, 1, 3, 2, 4, 5, 7, 6])}


def blocks_of(
    grid: pv.DataSet, skipped: np.ndarray | None, source: object
) -> list[tuple[Block, np.ndarray]]:
    """A block per part and cell type, each with the indices of its cells in `grid`."""
    if not grid.n_cells:
        return []
    labels = _block_labels(grid)
    names = list(grid.field_data.get(PART_NAMES, ())) if PART in grid.cell_data else []
    if not isinstance(grid, pv.UnstructuredGrid):
        grid = grid.copy(deep=False)
        grid.clear_data()  # or hidden cells would be emptied
        grid = grid.cast_to_unstructured_grid()
    nodes, offsets = _lists(grid.GetCells(), grid.n_points, source)
    keys = np.add(labels * 256, grid.celltypes, dtype=np.int64)
    keys[offsets[1:] == offsets[:-1]] = pv.CellType.EMPTY_CELL
    if skipped is not None:
        keys[skipped] = pv.CellType.EMPTY_CELL
    order = np.argsort(keys, kind="stable")
    in_order = keys[order]
    found = []
    for cells in np.split(order, np.flatnonzero(in_order[1:] != in_order[:-1]) + 1):
        label, cell_type = divmod(int(keys[cells[0]]), 256)
        if cell_type == pv.CellType.EMPTY_CELL:
            continue
        name = str(names[label]) if 0 <= label < len(names) else f"block {label}"
        if cell_type == POLYHEDRON:
            block = _polyhedra(grid, name, cells, source)
        else:
            block = _block(name, cell_type, *_take(nodes, offsets, cells), source)
        found.append((block, cells))
    return found


def share_blocks(a: pv.DataSet, b: pv.DataSet) -> bool:
    """Whether two grids hold the very same cells in memory, and group them alike."""
    if not (isinstance(a, pv.UnstructuredGrid) and isinstance(b, pv.UnstructuredGrid)):
        return False
    return (
        a.GetCells() is b.GetCells()
        and a.GetPolyhedronFaces() is b.GetPolyhedronFaces()
        and a.n_points == b.n_points
        and PART not in (*a.cell_data.keys(), *b.cell_data.keys())
        and np.array_equal(a.celltypes, b.celltypes)
        and np.array_equal(_block_labels(a), _block_labels(b))
    )


def _take(
    nodes: np.ndarray, offsets: np.ndarray, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ascending `cells`. Those that follow one another, as most do, need no copy."""
    first = cells[0]
    last = cells[-1]
    if last - first >= len(cells):
        return ragged_take(nodes, offsets, cells)
    starts = offsets[first : last + 2]
    return nodes[starts[0] : starts[-1]], starts - starts[0] if first else starts


def _block_labels(grid: pv.DataSet) -> np.ndarray:
    """For each cell, or one for all."""
    arrays = (grid.cell_data[name] for name in _BLOCK_ARRAYS if name in grid.cell_data)
    whole = (array for array in arrays if array.ndim == 1 and array.dtype.kind in "iu")
    return np.asarray(next(whole, 1), np.int64)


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
    faces, starts = ragged_take(*locations, cells)
    return polyhedra(name, *ragged_take(nodes, offsets, faces), starts)


def _lists(cells: Any, limit: int, source: object) -> tuple[np.ndarray, np.ndarray]:
    """The entries and offsets of a cell array. Kernels rely on this check."""
    entries, offsets = map(vtk_to_numpy, (cells.GetConnectivityArray(), cells.GetOffsetsArray()))
    is_ordered = offsets[0] == 0 and offsets[-1] == len(entries)
    is_ordered &= (offsets[1:] >= offsets[:-1]).all()
    if not is_ordered or entries.min(initial=0) < 0 or entries.max(initial=0) >= limit:
        raise AvatarError(f"{source} is damaged: its cells point outside the mesh")
    return entries, offsets.astype(np.int64, copy=False)
