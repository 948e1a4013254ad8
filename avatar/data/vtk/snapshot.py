"""One PyVista object as a geometry and fields."""

import re
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyvista as pv

from avatar.data.cells import Block, are_distinct, element_field_names, node_ids, renumbered
from avatar.data.dataset import Field
from avatar.data.geometry import Geometry
from avatar.data.grid import Grid
from avatar.data.groups import component_suffixes
from avatar.data.mesh import Mesh
from avatar.data.visibility import (
    DUPLICATE,
    GHOSTS,
    HIDDEN_CELL,
    HIDDEN_POINT,
    VALID_POINTS,
    is_flag,
)
from avatar.data.vtk.blocks import blocks_of, share_blocks
from avatar.data.vtk.parts import PART, append, leaves_of, twins
from avatar.errors import AvatarError
from avatar.threads import cached_once

_COMPONENT_NAME = re.compile(r"([xyz]{1,2})|[a-z]*([123]{2})", re.I)
#: As in `DX`, `SIXY`, `EPXY` and `SXY`.
_PREFIXED_AXES = re.compile(r"(?:d|u|si|ep|s|e)([xyz]{1,2})", re.I)
_TENSOR_WIDTHS = (6, 9)
_ELEMENT_IDS = re.compile(r"global_?(element|cell)?_?ids?|(pedigree)?_?element[_ ]?ids?|ids", re.I)


class _Nodes(NamedTuple):
    ids: np.ndarray | None
    #: The point of the grid that stands for each site.
    points: np.ndarray | slice = slice(None)
    #: The site of each point, and -1 for one in ghost cells alone. `None` if they are the same.
    sites: np.ndarray | None = None


class Snapshot:
    """`grid` is a single dataset with all the points, cells and arrays of `data`.

    Points that share an id are one site. Without ids, so are the points at one place in the pieces
    of a part; and with `joined`, in all parts, as the zones of a flow are.
    """

    _node_ids = re.compile(r"global_?(node|point)?_?ids?|(pedigree)?_?node[_ ]?ids?|ids", re.I)

    def __init__(self, data: Any, source: object, joined: bool = False) -> None:
        self._source = source
        leaves = leaves_of(data, source)
        self.grid = append(leaves)
        self._is_image = isinstance(self.grid, pv.ImageData)
        parts = [leaf.part for leaf in leaves]
        self._bodies = [0 if joined else parts.index(part) for part in parts]
        self._piece_sizes = [leaf.grid.n_points for leaf in leaves]
        nodal = dict(_columns(self.grid.point_data, self.grid.n_points, source))
        cellular = dict(_columns(self.grid.cell_data, self.grid.n_cells, source))
        cellular.pop(PART, None)
        renamed = element_field_names(cellular, nodal)
        self._columns = nodal | {field: cellular[name] for field, name in renamed.items()}
        self.fields = {name: Field(name) for name in nodal}
        self.fields |= {name: Field(name, "element") for name in renamed}

    def follow(self, earlier: Snapshot) -> None:
        """Take over the blocks of another step, if they are the same."""
        ghosts = (each._flagged(each.grid.cell_data, DUPLICATE) for each in (self, earlier))
        if share_blocks(self.grid, earlier.grid) and all(flags is None for flags in ghosts):
            self._blocks = earlier._blocks
            self._cells = earlier._cells

    @cached_once
    def geometry(self) -> Geometry:
        grid = self.grid
        if self._is_image:
            depth, *plane = grid.dimensions[::-1]
            shape = (depth, *plane) if depth > 1 else (*plane,)
            return Grid(shape, grid.spacing, grid.GetPoint(0), grid.direction_matrix)
        ids, kept, sites = self._nodes
        points = np.array(grid.points[kept])
        if not points[:, 2].any() and not any(name.endswith("_z") for name in self.fields):
            points = points[:, :2]
        blocks = [block if sites is None else renumbered(block, sites) for block, _ in self._blocks]
        element_ids = _find_ids(grid.cell_data, _ELEMENT_IDS)
        if element_ids is None:  # blocks regroup the cells, but ids follow the file
            return Mesh(points, blocks, ids, partial(np.add, self._cells, 1))
        return Mesh(points, blocks, ids, element_ids[self._cells])

    @property
    def sites(self) -> np.ndarray:
        """The site of each point of `grid`, or -1 for one that only ghost cells use."""
        sites = self._nodes.sites
        return np.arange(self.grid.n_points) if sites is None else sites

    def read(self, name: str) -> np.ndarray:
        """A value per site or per element, as the field has them. NaN where hidden."""
        if self.fields[name].location == "element":
            values = self._columns[name][self._cells]
            shown = self.shown_elements
        else:
            values = self._at_sites(self._columns[name])
            shown = self.shown_sites
        if shown is not None and not is_flag(name):
            return np.where(shown, values.astype(np.result_type(values, np.float32)), np.nan)
        return np.array(values, "u1" if values.dtype == bool else values.dtype.newbyteorder("="))

    @cached_property
    def shown_elements(self) -> np.ndarray | None:
        """False for each hidden element; `None` if none is."""
        hidden = self._flagged(self.grid.cell_data, HIDDEN_CELL)
        return None if hidden is None else ~hidden[self._cells]

    @cached_property
    def shown_sites(self) -> np.ndarray | None:
        """False at each site that is marked so; or else, that lies in hidden elements alone."""
        data = self.grid.point_data
        masks = []
        if (hidden := self._flagged(data, HIDDEN_POINT)) is not None:
            masks.append(~hidden[self._nodes.points])
        if VALID_POINTS in data:
            masks.append(np.asarray(data[VALID_POINTS])[self._nodes.points] != 0)
        if not masks and self.shown_elements is not None:
            masks.append(self.geometry.to_sites(self.shown_elements) != 0)
        return np.logical_and.reduce(masks) if masks else None

    def _flagged(self, data: Any, bits: int) -> np.ndarray | None:
        """Which points or cells have one of these ghost bits; `None` if none has."""
        flags = data.get(GHOSTS)
        if flags is None and "vtkGhostLevels" in data:  # before VTK 6.3, all ghosts were duplicates
            flags = np.where(data["vtkGhostLevels"] > 0, DUPLICATE, 0)
        if flags is None or not (flagged := np.asarray(flags, np.uint8) & bits > 0).any():
            return None
        return flagged

    def _at_sites(self, values: np.ndarray) -> np.ndarray:
        """Where parts meet, a field that only one of them has is taken from that one."""
        _, kept, sites = self._nodes
        taken = values[kept]
        if sites is not None and (lacking := np.isnan(taken)).any():
            others = (sites >= 0) & lacking[sites] & ~np.isnan(values)
            taken[sites[others]] = values[others]
        return taken

    @cached_once
    def _blocks(self) -> list[tuple[Block, np.ndarray]]:
        return blocks_of(self.grid, self._flagged(self.grid.cell_data, DUPLICATE), self._source)

    @cached_once
    def _cells(self) -> np.ndarray | slice:
        """The cell of the grid that each element is."""
        if self._is_image:
            return slice(None)
        parts = [cells for _, cells in self._blocks]
        return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, int), *parts])

    @cached_once
    def _nodes(self) -> _Nodes:
        if self._is_image:
            return _Nodes(None)
        real = self._real_points()
        ids = _find_ids(self.grid.point_data, self._node_ids)
        if ids is not None and are_distinct(ids[real]):
            return self._merged(real, real, ids)
        points = np.asarray(self.grid.points)
        if ids is not None:
            merged = self._merged(real, ids[real], ids)
            if merged.sites is not None and np.array_equal(
                points[merged.points][merged.sites[real]], points[real]
            ):
                return merged
        if (firsts := self._twins(real)) is not None:
            return self._merged(real, firsts, None)
        return self._merged(real, real, node_ids(ids, len(points), self._source))

    def _real_points(self) -> np.ndarray:
        """All but those that only ghost cells use."""
        if (ghosts := self._flagged(self.grid.cell_data, DUPLICATE)) is None:
            return np.arange(self.grid.n_points)
        is_real = np.ones(self.grid.n_points, bool)
        for block, _ in blocks_of(self.grid, ~ghosts, self._source):
            is_real[block.nodes] = False
        for block, _ in self._blocks:
            is_real[block.nodes] = True
        return np.flatnonzero(is_real)

    def _twins(self, real: np.ndarray) -> np.ndarray | None:
        if len(set(self._bodies)) == len(self._bodies):
            return None
        pieces = np.repeat(np.arange(len(self._bodies)), self._piece_sizes)[real]
        return twins(np.asarray(self.grid.points)[real], pieces, np.array(self._bodies)[pieces])

    def _merged(self, real: np.ndarray, keys: np.ndarray, ids: np.ndarray | None) -> _Nodes:
        """A site for each key, in ascending order. Its owner's point comes before a ghost's."""
        if keys is real and len(real) == self.grid.n_points:
            return _Nodes(ids)
        ghosts = self._flagged(self.grid.point_data, DUPLICATE)
        order = np.arange(len(real)) if ghosts is None else np.argsort(ghosts[real], stable=True)
        _, firsts, inverse = np.unique(keys[order], return_index=True, return_inverse=True)
        kept = real[order[firsts]]
        sites = np.full(self.grid.n_points, -1)
        sites[real[order]] = inverse
        return _Nodes(None if ids is None else ids[kept], kept, sites)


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
    """The array's own names for its components if they tell the axes; else VTK's order.

    Six or nine that are named otherwise are no tensor: three shifts and three turns, say.
    """
    count = array.GetNumberOfComponents()
    names = [array.GetComponentName(n) or "" for n in range(count)]
    axes = [match[1] or match[2] for match in map(_COMPONENT_NAME.fullmatch, names) if match]
    if len(set(map(str.lower, axes))) == count:
        return list(map(str.lower, axes))
    if count in _TENSOR_WIDTHS and len(set(names)) == count and all(map(str.isalpha, names)):
        found = map(_PREFIXED_AXES.fullmatch, names)
        return [tail[1].lower() if tail else name for name, tail in zip(names, found, strict=True)]
    return component_suffixes(count)


def _find_ids(data: Any, spelling: re.Pattern[str]) -> np.ndarray | None:
    marked = data.GetGlobalIds()
    names = [marked.GetName()] if marked else filter(spelling.fullmatch, data.keys())
    arrays = (np.array(data[name]) for name in names)
    return next((ids for ids in arrays if ids.ndim == 1 and ids.dtype.kind in "iu"), None)
