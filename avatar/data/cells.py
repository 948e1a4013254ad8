"""What mesh readers share. Lists of varying length are flat entries with offsets, as in `Block`."""

import logging
from collections.abc import Container, Iterable
from dataclasses import replace

import numpy as np

from avatar.data.mesh import Block

log = logging.getLogger("avatar")
POLYGON, POLYHEDRON = 7, 42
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


def offsets_of(lengths: np.ndarray) -> np.ndarray:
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
    count, span = len(cells) - 1, int(nodes.max()) + 1
    owners = np.repeat(np.arange(count), np.diff(faces[cells]))
    owners, distinct = np.divmod(np.unique(owners * span + nodes), span)
    starts = faces[cells[:-1]] + cells[:-1]
    stream = np.insert(np.insert(nodes, faces[:-1], np.diff(faces)), starts, np.diff(cells))
    streams = np.split(stream, (starts + np.arange(count))[1:])
    offsets = offsets_of(np.bincount(owners, minlength=count))
    return Block(name, POLYHEDRON, 3, distinct, offsets, streams)


def renumbered(block: Block, sites: np.ndarray) -> Block:
    """The block with `sites[n]` in place of each node `n`."""
    streams = [stream.copy() for stream in block.faces or ()]
    for stream in streams:
        start = 1
        while start < len(stream):
            face = stream[start + 1 : start + 1 + stream[start]]
            face[:] = sites[face]
            start += 1 + len(face)
    return replace(block, nodes=sites[block.nodes], faces=streams or None)


def join_blocks(blocks: list[Block], order: np.ndarray) -> Block:
    """One block with the cells of several of one type, in `order`, named after the largest."""
    nodes, offsets = ragged_take(
        np.concatenate([block.nodes for block in blocks]),
        offsets_of(np.concatenate([np.diff(block.offsets) for block in blocks])),
        order,
    )
    streams = [stream for block in blocks for stream in block.faces or ()]
    faces = [streams[cell] for cell in order] if streams else None
    return replace(max(blocks, key=len), nodes=nodes, offsets=offsets, faces=faces)


def node_ids(ids: np.ndarray | None, size: int, source: object) -> np.ndarray | None:
    """A file's ids, unless they fail to tell its nodes apart."""
    if ids is None or (ids.shape == (size,) and np.diff(np.sort(ids)).all()):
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
