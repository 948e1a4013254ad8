"""For readers of meshes."""

from avatar.data.cache import Cache
from avatar.data.cells import (
    POLYGON,
    SHAPES,
    element_field_names,
    join_blocks,
    node_ids,
    offsets_of,
    polyhedra,
    ragged_take,
    renumbered,
)
from avatar.data.copies import RESULT_FIELDS, result_arrays, result_names
from avatar.data.dataset import Former
from avatar.data.elements import ElementDataset
from avatar.data.groups import find_displacement, find_groups
from avatar.data.mesh_cache import MeshCache, same_cells

__all__ = [
    "POLYGON",
    "RESULT_FIELDS",
    "SHAPES",
    "Cache",
    "ElementDataset",
    "Former",
    "MeshCache",
    "element_field_names",
    "find_displacement",
    "find_groups",
    "join_blocks",
    "node_ids",
    "offsets_of",
    "polyhedra",
    "ragged_take",
    "renumbered",
    "result_arrays",
    "result_names",
    "same_cells",
]
