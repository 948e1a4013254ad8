"""Blocks of cells. Lists of varying length are held as flat entries with offsets."""

import logging
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace

import numpy as np

log = logging.getLogger("avatar")
POLYGON = 7
POLYHEDRON = 42
#: Per shape, its dimension and VTK's cell type by node count.
SHAPES = {
    "point": (0, {1: 1}),
    "line": (1, {2: 3, 3: 21, 4: 35}),
    "triangle": (2, {3: 5, 6: 22, 7: 34}),
    "quadrilateral": (2, {4: 9, 8: 23, 9: 28}),
    "tetrahedron": (3, {4: 10, 10: 24}),
    "pyramid": (3, {5: 14, 13: 27}),
    "wedge": (3, {6: 13, 15: 26, 18: 32}),
    "hexahedron": (3, {8: 12, 20: 25, 27: 29}),
}
NODE_COUNTS = {kind: count for _, kinds in SHAPES.values() for count, kind in kinds.items()}


@dataclass(frozen=True, eq=False)
class Block:
    """Cells of one VTK type, in VTK's node order. Blocks may share a name.

    Cell `c` has the sites `nodes[offsets[c]:offsets[c + 1]]`. Spare nodes may follow VTK's own
    (as in HEX9). Polyhedra also have `faces`: per cell, the number of faces and then each face as
    its length and its sites.
    """

    name: str
    cell_type: int
    dimension: int
    nodes: np.ndarray
    offsets: np.ndarray
    faces: list[np.ndarray] | None = None
    #: The number by which the file knows the block, if it has one.
    id: int | None = None

    @classmethod
    def uniform(cls, name: str, cell_type: int, dimension: int, cells: np.ndarray) -> Block:
        """From one row of sites per cell."""
        offsets = np.arange(len(cells) + 1) * cells.shape[1]
        return cls(name, cell_type, dimension, cells.ravel(), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, cells: np.ndarray) -> Block:
        """The block of the cells with these indices."""
        nodes, offsets = ragged_take(self.nodes, self.offsets, cells)
        faces = [self.faces[cell] for cell in cells] if self.faces else None
        return replace(self, nodes=nodes, offsets=offsets, faces=faces or None)


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where lists of these lengths start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ragged_take(
    entries: np.ndarray, offsets: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The entries and offsets of the lists with the indices `chosen`."""
    lengths = np.diff(offsets)[chosen]
    if len(chosen) and (np.diff(offsets) == lengths[0]).all() and lengths[0]:
        return entries.reshape(-1, lengths[0])[chosen].ravel(), offsets_of(lengths)
    taken = offsets_of(lengths)
    return entries[np.repeat(offsets[chosen] - taken[:-1], lengths) + np.arange(taken[-1])], taken


def polyhedra(name: str, nodes: np.ndarray, faces: np.ndarray, cells: np.ndarray) -> Block:
    """`faces` are offsets into `nodes`, and `cells` are offsets into the faces."""
    count = len(cells) - 1
    span = int(nodes.max()) + 1
    owners = np.repeat(np.arange(count), np.diff(faces[cells]))
    owners, distinct = np.divmod(np.unique(owners * span + nodes), span)
    starts = faces[cells[:-1]] + cells[:-1]
    stream = np.insert(np.insert(nodes, faces[:-1], np.diff(faces)), starts, np.diff(cells))
    streams = np.split(stream, (starts + np.arange(count))[1:])
    offsets = offsets_of(np.bincount(owners, minlength=count))
    return Block(name, POLYHEDRON, 3, distinct, offsets, streams)


def face_lists(streams: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `faces` of a block in the form that `polyhedra` takes."""
    stream = np.concatenate(streams)
    starts = offsets_of(np.array([len(cell) for cell in streams]))[:-1]
    is_length = np.zeros(len(stream), bool)
    heads = starts + 1
    left = stream[starts]
    while len(heads):  # every cell's first face, then every cell's second, and so on
        is_length[heads] = True
        heads = (heads + stream[heads] + 1)[left > 1]
        left = left[left > 1] - 1
    is_node = ~is_length
    is_node[starts] = False
    return stream[is_node], offsets_of(stream[is_length]), offsets_of(stream[starts])


def renumbered(block: Block, sites: np.ndarray) -> Block:
    """The block with `sites[n]` in place of each node `n`."""
    if block.faces:
        nodes, faces, cells = face_lists(block.faces)
        return replace(polyhedra(block.name, sites[nodes], faces, cells), id=block.id)
    return replace(block, nodes=sites[block.nodes])


def join_blocks(blocks: list[Block], order: np.ndarray) -> Block:
    """One block with the cells of several of one type, in `order`, named after the largest."""
    joined = replace(
        max(blocks, key=len),
        nodes=np.concatenate([block.nodes for block in blocks]),
        offsets=offsets_of(np.concatenate([np.diff(block.offsets) for block in blocks])),
        faces=[stream for block in blocks for stream in block.faces or ()],
    )
    return joined.take(order)


def are_distinct(ids: np.ndarray) -> bool:
    """Whether no id occurs twice."""
    return bool((np.diff(ids) > 0).all() or np.diff(np.sort(ids)).all())


def node_ids(ids: np.ndarray | None, size: int, source: object) -> np.ndarray | None:
    """A file's ids, unless they fail to tell its nodes apart."""
    if ids is None or (ids.shape == (size,) and are_distinct(ids)):
        return ids
    log.warning("%s: its node ids repeat, so nodes are numbered from 1 in file order", source)
    return None


def element_field_names(names: Iterable[str], nodal: Container[str]) -> dict[str, str]:
    """Element variables by the name of their field, which a nodal variable may have taken."""
    fields: dict[str, str] = {}
    for name in dict.fromkeys(names):
        field = name
        while field in nodal or field in fields:
            field = f"element_{field}"
        fields[field] = name
    return fields
