"""Neighbourhoods on a mesh. A patch is an element's nodes, or a particle and those nearest it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from avatar.compiled import kernel
from avatar.data.cells import Block
from avatar.threads import cached_once

#: Particles on a lattice have up to 18 neighbours at equal distances; no more are looked for.
_MOST_NEAREST = 20


@dataclass(frozen=True, eq=False)
class Patches:
    """Patch `p` has the nodes `nodes[offsets[p]:offsets[p + 1]]` and spans `dimensions[p]`.

    Every node is in at least one. Indices are unsigned, which spares kernels a check for wrapping.
    """

    size: int
    nodes: np.ndarray
    offsets: np.ndarray
    dimensions: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, blocks: Sequence[Block]) -> Patches:
        """`points` has a column per dimension. Without blocks, all of them are particles."""
        size = len(points)
        cells = [block for block in blocks if block.dimension and len(block)]
        parts = [(block.nodes, np.diff(block.offsets), block.dimension) for block in cells]
        loose = np.ones(size, bool)
        for block in cells:
            loose[block.nodes] = False
        clouds = [block.nodes for block in blocks if not block.dimension and len(block)]
        for cloud in clouds if cells or clouds else [np.arange(size)]:
            particles = np.unique(cloud[loose[cloud]])
            if len(particles) > 1:
                parts.append(_nearest(points, particles))
                loose[particles] = False
        parts.append((np.flatnonzero(loose), np.ones(loose.sum(), int), 0))
        return cls(
            size,
            np.concatenate([nodes for nodes, _, _ in parts], dtype=np.uint32, casting="unsafe"),
            _offsets(np.concatenate([lengths for _, lengths, _ in parts])),
            np.concatenate([np.full(len(lengths), span, np.uint8) for _, lengths, span in parts]),
        )

    @classmethod
    def of_cells(cls, size: int, blocks: Sequence[Block]) -> Patches:
        """Of just the elements that have a dimension, which is enough for `components`."""
        cells = [block for block in blocks if block.dimension and len(block)]
        return cls(
            size,
            np.concatenate([block.nodes for block in cells], dtype=np.uint32, casting="unsafe"),
            _offsets(np.concatenate([np.diff(block.offsets) for block in cells])),
            np.concatenate([np.full(len(block), block.dimension, np.uint8) for block in cells]),
        )

    def __len__(self) -> int:
        return len(self.dimensions)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets).astype(np.int64)

    @cached_once
    def shares(self) -> np.ndarray:
        """For each node, one over the number of its patches."""
        counts = np.bincount(self.nodes.view(np.int32), minlength=self.size)
        return (1 / np.maximum(counts, 1)).astype(np.float32)

    def components(self, inside: np.ndarray) -> tuple[np.ndarray, int]:
        parts = np.empty(self.size, np.int32)
        return parts, _components(self.nodes, self.offsets, np.ascontiguousarray(inside), parts)

    def grow(self, inside: np.ndarray, rings: int) -> np.ndarray:
        """Widen a mask by rings of patches."""
        for _ in range(rings):
            before = inside
            inside = before.copy()
            _grow(self.nodes, self.offsets, before, inside)
        return inside

    def among(self, kept: np.ndarray) -> Patches:
        """The patches that lie wholly within the nodes `kept`, renumbered to match."""
        renumbered = np.full(self.size, -1, np.int32)
        renumbered[kept] = np.arange(len(kept))
        nodes = renumbered[self.nodes]
        lengths = self.lengths
        whole = np.minimum.reduceat(nodes, self.offsets[:-1].astype(np.int64)) >= 0
        nodes = nodes[np.repeat(whole, lengths)].astype(np.uint32)
        return Patches(len(kept), nodes, _offsets(lengths[whole]), self.dimensions[whole])


def linked_sets(count: int, pairs: np.ndarray) -> np.ndarray:
    """Number the sets that `pairs` link among `count` things, from 0, by their first members."""
    offsets = np.arange(0, pairs.size + 1, 2, dtype=np.uint64)
    links = Patches(count, pairs.ravel().astype(np.uint32), offsets, np.ones(len(pairs), np.uint8))
    return links.components(np.ones(count, bool))[0].astype(np.int64) - 1


def _offsets(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.uint64)


def _nearest(points: np.ndarray, particles: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Two neighbours per dimension, and all that tie with them, so that numbering cannot matter."""
    from scipy.spatial import KDTree

    dimension = points.shape[1]
    points = points[particles]
    distances, nearest = KDTree(points).query(points, min(len(points), _MOST_NEAREST), workers=-1)
    reach = 1.01 * distances[:, min(2 * dimension, len(points) - 1), None]
    close = distances <= reach
    return particles[nearest[close]], close.sum(axis=1), dimension


@kernel
def _grow(nodes: np.ndarray, offsets: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
    for patch in range(len(offsets) - 1):
        touched = False
        for slot in range(offsets[patch], offsets[patch + 1]):
            touched |= before[nodes[slot]]
        if touched:
            for slot in range(offsets[patch], offsets[patch + 1]):
                after[nodes[slot]] = True


@kernel
def _components(
    nodes: np.ndarray, offsets: np.ndarray, inside: np.ndarray, parents: np.ndarray
) -> int:
    """Union-find in which a parent always precedes its child, so one last pass can number it."""
    for node in range(len(parents)):
        parents[node] = node
    for patch in range(len(offsets) - 1):
        joined = -1
        for slot in range(offsets[patch], offsets[patch + 1]):
            if inside[nodes[slot]]:
                root = parents[nodes[slot]]
                while parents[root] != root:
                    parents[root] = parents[parents[root]]
                    root = parents[root]
                if joined >= 0:
                    parents[max(root, joined)] = min(root, joined)
                    root = min(root, joined)
                joined = root
    count = 0
    for node in range(len(parents)):
        if not inside[node]:
            parents[node] = 0
        elif parents[node] == node:
            count += 1
            parents[node] = count
        else:
            parents[node] = parents[parents[node]]
    return count
