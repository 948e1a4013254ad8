"""The mesh of one Exodus file, with its element blocks as VTK cells."""

from dataclasses import replace

import numpy as np

from avatar.plugin import AvatarError, Block, Mesh, blaming
from avatar.plugin.meshes import POLYGON, SHAPES, node_ids, offsets_of, polyhedra, ragged_take
from avatar_plugins.exodus.piece import Piece, text

_SPELLINGS = {
    "point": ("SPH", "CIR", "POI", "PAR", "NOD", "VER"),
    "line": ("BAR", "BEA", "TRU", "EDG", "ROD", "LIN", "SPR", "STR"),
    "triangle": ("TRI",),
    "quadrilateral": ("QUA",),
    "tetrahedron": ("TET",),
    "pyramid": ("PYR",),
    "wedge": ("WED", "PRI", "PEN"),
    "hexahedron": ("HEX",),
}
#: Elements whose nodes past the corners are not those of a quadratic cell.
_CORNERS_ONLY = {
    "triangle": (9, 10, 13),
    "quadrilateral": (12, 16),
    "tetrahedron": (16, 20, 40),
    "wedge": (20, 21, 24, 52),
    "hexahedron": (32, 64),
}
#: Exodus lists the upright edges before the top ones, and a hexahedron's centre before its faces.
_HEX20 = [*range(12), 16, 17, 18, 19, 12, 13, 14, 15]
_WEDGE15 = [*range(9), 12, 13, 14, 9, 10, 11]
_NODE_ORDER = {25: _HEX20, 29: [*_HEX20, 23, 24, 25, 26, 21, 22, 20], 26: _WEDGE15, 32: _WEDGE15}
_POLY_VERTEX = 2


def read_mesh(piece: Piece) -> Mesh:
    """With the ids that its nodes and elements have in the whole run."""
    with blaming(piece.path):
        ids = node_ids(piece.node_ids(), piece.size, piece.path)
        return Mesh(piece.points(), read_blocks(piece), ids, piece.element_ids)


def read_blocks(piece: Piece) -> list[Block]:
    names = piece.names("eb_names", "num_el_blk")
    return [
        replace(_read_block(piece, number, name or f"block {block_id}"), id=block_id)
        for number, (name, block_id) in enumerate(zip(names, piece.block_ids, strict=True), 1)
    ]


def _read_block(piece: Piece, number: int, name: str) -> Block:
    count = piece.block_sizes[number - 1]
    connect = f"connect{number}"
    if not count:
        return Block.uniform(name, 1, 0, np.zeros((0, 1), np.int32))
    if not piece.has(connect):
        if piece.has(f"facconn{number}"):
            return _read_polyhedra(piece, number, name)
        return _unconnected(piece, number, name)
    nodes, offsets = _read_lists(piece, connect, f"ebepecnt{number}", piece.size)
    if len(offsets) != count + 1:
        raise AvatarError(f"{piece.path} is damaged: {connect} does not fit its block")
    if piece.has(f"ebepecnt{number}"):
        return Block(name, POLYGON, 2, nodes, offsets)
    cells = nodes.reshape(count, -1)
    spelling = text(piece.schema.variables[connect].attributes.get("elem_type", b""))
    cell_type, dimension = _cell_type(spelling, cells.shape[1], piece.length("num_dim"))
    if order := _NODE_ORDER.get(cell_type):
        cells[:, : len(order)] = cells[:, order]
    return Block(name, cell_type, dimension, nodes, offsets)


def _cell_type(spelling: str, nodes: int, space: int) -> tuple[int, int]:
    """VTK's type and the dimension.

    A node count that VTK lacks takes the next lower type, with the spare nodes last in each cell.
    What has no known shape, a superelement say, is just its nodes.
    """
    start = spelling[:3].upper()
    shape = next((shape for shape, starts in _SPELLINGS.items() if start in starts), None)
    if start in ("SHE", "MEM"):
        flat = "triangle" if nodes in (3, 6, 7) else "quadrilateral"
        shape = "line" if nodes == 2 or (nodes, space) == (3, 2) else flat
    if shape is None or nodes < min(SHAPES[shape][1]) or shape == "point":
        return (1 if nodes == 1 else _POLY_VERTEX), 0
    dimension, types = SHAPES[shape]
    fitting = [count for count in types if count <= nodes]
    return types[fitting[0 if nodes in _CORNERS_ONLY.get(shape, ()) else -1]], dimension


def _read_polyhedra(piece: Piece, number: int, name: str) -> Block:
    """Cells list faces, which are numbered through all face blocks."""
    lists = [
        _read_lists(piece, f"fbconn{block}", f"fbepecnt{block}", piece.size)
        for block in range(1, piece.length("num_fa_blk") + 1)
        if piece.has(f"fbconn{block}")
    ]
    nodes = np.concatenate([nodes for nodes, _ in lists])
    offsets = offsets_of(np.concatenate([np.diff(offsets) for _, offsets in lists]))
    faces, cells = _read_lists(piece, f"facconn{number}", f"ebepecnt{number}", len(offsets) - 1)
    if len(cells) != piece.block_sizes[number - 1] + 1:
        raise AvatarError(f"{piece.path} is damaged: facconn{number} does not fit its block")
    return polyhedra(name, *ragged_take(nodes, offsets, faces), cells)


def _unconnected(piece: Piece, number: int, name: str) -> Block:
    """Particles may come without connectivity, as one element per node."""
    counts = piece.block_sizes
    if sum(counts) != piece.size:
        raise AvatarError(f"{piece.path} is damaged: {name} has elements but no connectivity")
    sites = np.arange(sum(counts[: number - 1]), sum(counts[:number]))
    return Block.uniform(name, 1, 0, sites[:, None])


def _read_lists(
    piece: Piece, variable: str, lengths: str, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Lists of numbers from 1 to `limit`, as indices and offsets. Kernels rely on this check."""
    entries = piece.read(variable)
    if entries.dtype.kind not in "iu" or entries.min() < 1 or entries.max() > limit:
        raise AvatarError(f"{piece.path} is damaged: {variable} points outside the mesh")
    if entries.ndim == 2:
        offsets = np.arange(len(entries) + 1) * entries.shape[1]
    else:
        offsets = offsets_of(piece.read(lengths))
        if offsets[-1] != entries.size or np.diff(offsets).min() < 1:
            raise AvatarError(f"{piece.path} is damaged: {lengths} does not fit {variable}")
    entries -= 1
    return entries.reshape(-1), offsets
