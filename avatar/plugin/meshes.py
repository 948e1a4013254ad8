"""For readers of meshes."""

from avatar.data import visibility
from avatar.data.cells import (
    POLYGON,
    SHAPES,
    are_distinct,
    element_field_names,
    join_blocks,
    node_ids,
    offsets_of,
    polyhedra,
    ragged_take,
    renumbered,
)
from avatar.data.copies import RESULT_FIELDS, result_arrays, result_names, result_readers
from avatar.data.dataset import Former
from avatar.data.groups import component_suffixes
from avatar.data.mesh_cache import MeshCache, same_cells
from avatar.data.numbering import Numbering
from avatar.data.patches import linked_sets
from avatar.data.split import PIECEWISE_NODES, Section, SplitDataset, SplitMesh

__all__ = [
    "PIECEWISE_NODES",
    "POLYGON",
    "RESULT_FIELDS",
    "SHAPES",
    "Former",
    "MeshCache",
    "Numbering",
    "Section",
    "SplitDataset",
    "SplitMesh",
    "are_distinct",
    "component_suffixes",
    "element_field_names",
    "join_blocks",
    "linked_sets",
    "node_ids",
    "offsets_of",
    "polyhedra",
    "ragged_take",
    "renumbered",
    "result_arrays",
    "result_names",
    "result_readers",
    "same_cells",
    "visibility",
]
