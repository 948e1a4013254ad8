"""Geometries as PyVista objects. Importing this module loads VTK."""

import numpy as np
import pyvista as pv

from avatar.data.cells import NODE_COUNTS, Block
from avatar.data.dataset import Dataset
from avatar.data.geometry import Geometry
from avatar.data.grid import Grid
from avatar.data.mesh import Mesh
from avatar.errors import AvatarError


def to_pyvista(geometry: Geometry) -> pv.DataSet:
    """Point `i` is site `i`. A mesh's cells follow its blocks, and `block` says which is whose."""
    if hasattr(geometry, "coordinates"):  # a stretched grid
        return pv.RectilinearGrid(*geometry.coordinates)
    if isinstance(geometry, Grid):
        return pv.ImageData(
            dimensions=(*geometry.shape[::-1], 1)[:3],
            spacing=np.abs(geometry.spacing),  # PyVista takes no negative one
            origin=geometry.origin,
            direction_matrix=geometry.direction * np.copysign(1, geometry.spacing),
        )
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


def step_to_pyvista(dataset: Dataset, step: int) -> pv.DataSet:
    """A step, undeformed, with its ids, its displacement as a vector and all of its fields.

    An element field is cell data, and also point data that holds the mean which rules see.
    """
    geometry = dataset.geometry(step)
    grid = to_pyvista(geometry)
    if isinstance(geometry, Mesh):
        grid.point_data.set_array(geometry.ids_of(np.arange(geometry.size)), "GlobalNodeId")
        if count := geometry.element_count:
            grid.cell_data.set_array(geometry.element_ids_of(np.arange(count)), "GlobalElementId")
    for name in dataset.fields:
        grid.point_data.set_array(dataset.read(step, name), name)
    for name in dataset.element_fields if geometry.element_count else ():
        grid.cell_data.set_array(dataset.read_elements(step, name), name)
    if dataset.displacement:
        grid.point_data.set_vectors(dataset.displacements(step), dataset.displacement)
    return grid


def _cell_stream(block: Block) -> np.ndarray:
    """VTK's flat form: each cell's length, then its entries."""
    if block.faces:
        return np.concatenate([part for cell in block.faces for part in ([len(cell)], cell)])
    if len(block) and (count := NODE_COUNTS.get(block.cell_type)):  # less any nodes VTK cannot use
        cells = block.nodes.reshape(len(block), -1)[:, :count]
        return np.column_stack([np.full(len(block), count), cells]).ravel()
    return np.insert(block.nodes.astype(np.int64), block.offsets[:-1], np.diff(block.offsets))
