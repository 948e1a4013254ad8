"""A composite VTK dataset as one grid, and the points that its pieces share."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyvista as pv
from vtkmodules.vtkCommonDataModel import vtkCompositeDataSet
from vtkmodules.vtkFiltersCore import vtkAppendFilter

from avatar.data.visibility import GHOSTS
from avatar.errors import AvatarError

#: The cell array that tells which part each cell belongs to, and the field that names the parts.
PART = "vtkCompositeIndex"
PART_NAMES = "vtkCompositeNames"
#: Positions are compared in this many steps across the mesh, which hides a double's rounding.
_RESOLUTION = 2**32


@dataclass(frozen=True)
class Leaf:
    """A plain dataset within a composite. `part` is shared by the pieces that processors wrote."""

    name: str
    part: object
    grid: pv.DataSet


def leaves_of(data: Any, source: object) -> list[Leaf]:
    """Shallow copies of all that hold points, from a VTK object or a `list` of pieces.

    The pieces are of one part, unless they are pairs of a part's name and a piece.
    """
    if not (leaves := list(_walk(data, "", source))):
        raise AvatarError(f"{source} holds no points")
    return leaves


def append(leaves: list[Leaf]) -> pv.DataSet:
    """One dataset with the points and the cells of each leaf in turn."""
    grids = [leaf.grid for leaf in leaves]
    if len(grids) == 1:
        return grids[0]
    _share_arrays([(grid.point_data, grid.n_points) for grid in grids])
    _share_arrays([(grid.cell_data, grid.n_cells) for grid in grids])
    appender = vtkAppendFilter()
    for grid in grids:
        appender.AddInputData(grid)
    appender.Update()
    whole = pv.wrap(appender.GetOutput())
    names = {leaf.part: leaf.name for leaf in leaves}
    if len(names) > 1:
        indices = {part: index for index, part in enumerate(names)}
        parts = np.repeat([indices[leaf.part] for leaf in leaves], [g.n_cells for g in grids])
        name_parts(whole, parts, [name or f"part {n}" for n, name in enumerate(names.values(), 1)])
    return whole


def name_parts(grid: pv.DataSet, parts: np.ndarray, names: list[str]) -> None:
    """Make blocks of a grid's cells. `parts` holds an index into `names` for each cell."""
    grid.cell_data.set_array(np.asarray(parts, np.int32), PART)
    grid.field_data[PART_NAMES] = [name.encode("ascii", "replace").decode() for name in names]


def twins(points: np.ndarray, pieces: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    """For each point, the first one that lies at the same place of the same body.

    A piece that has several points at one place has a crack or a contact there, and nothing tells
    which of them another piece's point is. They all stay apart.
    """
    points = points.astype(float) - points.min(axis=0)
    places = np.rint(points * (_RESOLUTION / (points.max() or 1))).astype(np.int64)
    order = np.lexsort((*places.T, bodies))
    is_new = np.ones(len(order), bool)
    is_new[1:] = np.diff(places[order], axis=0).any(axis=1) | (np.diff(bodies[order]) != 0)
    group = np.cumsum(is_new) - 1
    is_repeat = ~is_new[1:] & (np.diff(pieces[order]) == 0)
    is_cracked = np.isin(group, group[1:][is_repeat])
    firsts = np.empty(len(order), np.int64)
    firsts[order] = np.where(is_cracked, order, order[is_new][group])
    return firsts


def _walk(data: Any, name: str, source: object, part: object = None) -> Iterator[Leaf]:
    if data is None:
        return
    if isinstance(data, list):
        parts: dict[str, object] = defaultdict(object)
        for entry in data:
            title, piece = entry if isinstance(entry, tuple) else ("", entry)
            yield from _walk(piece, title or name, source, parts[title])
    elif data.IsA("vtkPartitionedDataSet"):
        pieces = map(data.GetPartitionAsDataObject, range(data.GetNumberOfPartitions()))
        yield from _walk(list(pieces), name, source)
    elif data.IsA("vtkDataObjectTree"):
        is_blocks = data.IsA("vtkMultiBlockDataSet")
        child = data.GetBlock if is_blocks else data.GetPartitionedDataSet
        count = data.GetNumberOfBlocks() if is_blocks else data.GetNumberOfPartitionedDataSets()
        for index in range(count):
            title = data.GetMetaData(index).Get(vtkCompositeDataSet.NAME())
            yield from _walk(child(index), title or name, source)
    elif not data.IsA("vtkDataSet"):
        raise AvatarError(f"{source} holds a {data.GetClassName()}, which is not supported")
    elif data.GetNumberOfPoints():
        grid = pv.ImageData(data) if data.IsA("vtkUniformGrid") else pv.wrap(data)
        yield Leaf(name, part or object(), grid.copy(deep=False))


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
                shape = (size, *arrays[0].shape[1:])
                blank = np.zeros(shape, np.uint8) if name == GHOSTS else np.full(shape, np.nan)
                data.set_array(np.array(data.get(name, blank), blank.dtype), name)
