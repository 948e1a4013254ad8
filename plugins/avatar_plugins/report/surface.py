"""The triangles and lines that show a mesh from outside, found without VTK."""

from collections.abc import Iterator

import numpy as np

from avatar.plugin import Block, Mesh

_TETRA = [(0, 1, 2), (0, 1, 3), (1, 2, 3), (0, 2, 3)]
_PYRAMID = [(0, 1, 2, 3), (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)]
_WEDGE = [(0, 1, 2), (3, 4, 5), (0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5)]
_HEX = [(0, 1, 2, 3), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7)]
_VOXEL = [tuple((0, 1, 3, 2, 4, 5, 7, 6)[corner] for corner in face) for face in _HEX]
# The faces of VTK's cell types, by their corners. Higher orders list their corners first.
_KINDS: dict[tuple[int, ...], list] = {
    (3, 21, 35, 68, 75): [(0, 1)],
    (5, 22, 34, 69, 76): [(0, 1, 2)],
    (9, 23, 28, 30, 70, 77): [(0, 1, 2, 3)],
    (8,): [(0, 1, 3, 2)],
    (10, 24, 71, 78): _TETRA,
    (14, 27, 37, 74, 81): _PYRAMID,
    (13, 26, 31, 32, 73, 80): _WEDGE,
    (12, 25, 29, 33, 72, 79): _HEX,
    (11,): _VOXEL,
}
_FACES = {cell_type: faces for types, faces in _KINDS.items() for cell_type in types}
_STRIP, _POLYGON = 6, 7


def outline(mesh: Mesh) -> np.ndarray:
    """A row of three sites per triangle. A line is `a, b, b`, and a particle `a, a, a`."""
    salt = np.random.default_rng(0).integers(0, 2**64, mesh.size, np.uint64)
    triangles, loose = [], np.ones(mesh.size, bool)
    for block in mesh.blocks:
        for faces in _faces(block, salt) if block.dimension and len(block) else ():
            last = faces.shape[1] - 1
            triangles += [faces[:, [0, k, min(k + 1, last)]] for k in range(1, max(last, 2))]
            loose[block.nodes] = False
    triangles.append(np.flatnonzero(loose)[:, None].repeat(3, axis=1))
    return np.concatenate(triangles, dtype=np.int32, casting="unsafe")


def _faces(block: Block, salt: np.ndarray) -> Iterator[np.ndarray]:
    """Tables of faces, each with one number of corners."""
    if block.faces:
        for faces in _polyhedron_faces(block.faces):
            yield faces[_single(salt[faces].sum(axis=1))]
        return
    lengths = np.diff(block.offsets)
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        if len(block.nodes) == length * len(block):
            cells = block.nodes.reshape(len(block), length)
        else:
            cells = block.nodes[block.offsets[:-1][lengths == length, None] + np.arange(length)]
        shapes = _FACES.get(block.cell_type) or _free_shapes(block, length)
        for count in set(map(len, shapes)):
            corners = np.array([shape for shape in shapes if len(shape) == count])
            if block.dimension < 3:
                yield cells[:, corners].reshape(-1, count)
                continue
            salted = salt[cells.T[: corners.max() + 1]]
            keys = np.concatenate([sum(salted[corner] for corner in face) for face in corners])
            face, cell = np.divmod(_single(keys), len(cells))
            yield cells[cell[:, None], corners[face]]


def _free_shapes(block: Block, length: int) -> list[tuple[int, ...]]:
    """For cells of any length. Other types have no faces here, and so show as points."""
    if block.cell_type == _POLYGON and length > 2:
        return [tuple(range(length))]
    width = 3 if block.cell_type == _STRIP else 2 if block.dimension == 1 else length + 1
    return [tuple(range(first, first + width)) for first in range(length - width + 1)]


def _polyhedron_faces(cells: list[np.ndarray]) -> Iterator[np.ndarray]:
    by_length: dict[int, list[list[int]]] = {}
    for stream in (cell.tolist() for cell in cells):
        at = 1
        while at < len(stream):
            by_length.setdefault(stream[at], []).append(stream[at + 1 : at + 1 + stream[at]])
            at += 1 + stream[at]
    return map(np.array, by_length.values())


def _single(keys: np.ndarray) -> np.ndarray:
    """The indices of the random keys that occur once: the faces that no two cells share."""
    bits = np.uint64(len(keys).bit_length())
    # Carrying the index in the low bits allows a plain sort, several times as fast as argsort.
    tagged = np.sort(keys << bits | np.arange(len(keys), dtype=np.uint64))
    differs = np.concatenate([[True], (tagged[1:] ^ tagged[:-1]) >> bits > 0, [True]])
    indices = tagged[differs[1:] & differs[:-1]] & (np.uint64(1) << bits) - np.uint64(1)
    return np.sort(indices.astype(np.int64))
