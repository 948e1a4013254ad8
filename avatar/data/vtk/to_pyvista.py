"""Geometries as PyVista objects. Importing this module loads VTK."""

import numpy as np
import pyvista as pv

from avatar.data.cells import NODE_COUNTS
from avatar.data.geometry import Geometry
from avatar.data.grid import Grid
from avatar.data.mesh import Block, Mesh
from avatar.errors import AvatarError


def to_pyvista(geometry: Geometry) -> pv.DataSet:
    """Point `i` is site `i`. A mesh's cells follow its blocks, and `block` says which is whose."""
    if isinstance(geometry, Grid):
        dimensions = (*geometry.shape[::-1], 1)[:3]
        return pv.ImageData(dimensions=dimensions, spacing=geometry.spacing, origin=geometry.origin)
    if not isinstance(geometry, Mesh):
        raise AvatarError(f"a {geometry.kind} has no shape to draw")
    blocks = geometry.blocks
    if not any(map(len, blocks)):
        blocks = [Block.uniform("points", pv.CellType.VERTEX, 0, np.arange(geometry.size)[:, None])]
    counts = [len(block) for block in blocks]
    grid = pv.UnstructuredGrid(
        np.concatenate([_cell_stream(block) for block in blocks]),
        np.repeat([block.cell_type for block in blocks], counts).astype(np.uint8),
        np.array(geometry.points),
    )
    grid.cell_data.set_array(np.repeat(np.arange(len(blocks), dtype=np.int32), counts), "block")
    return grid


def _cell_stream(block: Block) -> np.ndarray:
    """VTK's flat form: each cell's length, then its entries."""
    if block.faces:
        return np.concatenate([part for cell in block.faces for part in ([len(cell)], cell)])
    if len(block) and (count := NODE_COUNTS.get(block.cell_type)):  # less any nodes VTK cannot use
        cells = block.nodes.reshape(len(block), -1)[:, :count]
        return np.column_stack([np.full(len(block), count), cells]).ravel()
    return np.insert(block.nodes.astype(np.int64), block.offsets[:-1], np.diff(block.offsets))
