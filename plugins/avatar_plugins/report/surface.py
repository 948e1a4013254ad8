"""The triangles and lines that show a mesh from outside, found without VTK."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from avatar.plugin import Block, Dataset, Geometry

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
_STRIP = 6
_POLYGON = 7


class Surface:
    """A row of three sites per triangle. A line is `a, b, b`, and a particle `a, a, a`.

    `triangles` holds all that show at any of the steps: the death of an element hides its outer
    faces, and bares those that it shared.
    """

    def __init__(self, dataset: Dataset, steps: Sequence[int]) -> None:
        mesh = dataset.geometry(steps[0])
        self._salt = np.random.default_rng(0).integers(0, 2**64, mesh.size, np.uint64)
        self._is_loose = np.ones(mesh.size, bool)
        whole = [self._outline(block) for block in mesh.blocks]
        for block, triangles in zip(mesh.blocks, whole, strict=True):
            if len(triangles):
                self._is_loose[block.nodes] = False
        whole.append(_particles(np.flatnonzero(self._is_loose)))
        self.triangles = np.concatenate(whole)
        self._whole_count = len(self.triangles)
        #: Per step with dead elements, the triangles that differ from those of the whole mesh.
        self._toggled: dict[int, np.ndarray] = {}
        dead = {
            step: self._dead_outlines(mesh.only(~alive))
            for step in steps
            if (alive := dataset.alive(step)) is not None
        }
        if dead:
            self._include(whole, dead)

    def shown(self, step: int) -> np.ndarray | None:
        """A mask of the triangles that show at a step; `None` if nothing ever dies."""
        if not self._toggled:
            return None
        shown = np.arange(len(self.triangles)) < self._whole_count
        if step in self._toggled:
            shown[self._toggled[step]] ^= True
        return shown

    def _outline(self, block: Block) -> np.ndarray:
        triangles = [np.empty((0, 3), np.int32)]
        for faces in _faces(block, self._salt) if block.dimension and len(block) else ():
            last = faces.shape[1] - 1
            triangles += [faces[:, [0, k, min(k + 1, last)]] for k in range(1, max(last, 2))]
        return np.concatenate(triangles, dtype=np.int32, casting="unsafe")

    def _dead_outlines(self, dead: Geometry) -> list[np.ndarray]:
        loose = [block.nodes[self._is_loose[block.nodes]] for block in dead.blocks]
        return [*map(self._outline, dead.blocks), _particles(np.concatenate(loose))]

    def _include(self, whole: list[np.ndarray], dead: dict[int, list[np.ndarray]]) -> None:
        """The surface of the living is that of the whole or that of the dead, but not of both."""
        surfaces = [whole, *dead.values()]
        keys = [self._keys(surface) for surface in surfaces]
        distinct, first = np.unique(np.concatenate(keys), return_index=True)
        order = np.argsort(first)  # as they came, which compresses best
        self.triangles = np.concatenate(list(chain(*surfaces)))[first[order]]
        self._whole_count = int(np.count_nonzero(first < len(keys[0])))
        place = np.argsort(order)
        for step, dead_keys in zip(dead, keys[1:], strict=True):
            self._toggled[step] = place[np.searchsorted(distinct, dead_keys)]

    def _keys(self, outlines: list[np.ndarray]) -> np.ndarray:
        """A random number per triangle. Where two blocks meet, each has a triangle of its own."""
        weights = np.array([1, 3, 9], np.uint64)
        return np.concatenate(
            [
                self._salt[triangles] @ weights + np.uint64(block)
                for block, triangles in enumerate(outlines)
            ]
        )


def _particles(sites: np.ndarray) -> np.ndarray:
    return sites.astype(np.int32)[:, None].repeat(3, axis=1)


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
    if block.cell_type != _STRIP and block.dimension != 1:
        return []
    width = 3 if block.cell_type == _STRIP else 2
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
