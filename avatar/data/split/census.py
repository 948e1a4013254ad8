"""What is learned of a split mesh's elements by reading its pieces in turn."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from avatar.data.cells import Block
from avatar.data.mesh import Mesh
from avatar.data.split.index import MeshPiece
from avatar.data.spool import Spool

_DIGIT_BITS = 16


class Census(NamedTuple):
    #: The whole mesh's blocks without their elements, and how many each has.
    empty_blocks: list[Block]
    block_sizes: list[int]
    #: Particles find their neighbours by distance, which no halo of elements bounds.
    has_particles: bool

    @classmethod
    def of(cls, pieces: Sequence[MeshPiece]) -> Self:
        largest: dict[int | None, tuple[int, Block]] = {}
        sizes: dict[int | None, int] = {}
        has_particles = False
        for piece in pieces:
            blocks = piece.blocks()
            has_particles |= _has_particles(piece.size, blocks)
            for block in blocks:
                sizes[block.id] = sizes.get(block.id, 0) + len(block)
                if block.id not in largest or len(block) > largest[block.id][0]:
                    largest[block.id] = len(block), block.take(np.zeros(0, int))
        empty_blocks = [block for _, block in largest.values()]
        return cls(empty_blocks, list(sizes.values()), has_particles)


def median_edge_length(pieces: Sequence[MeshPiece], dimension: int) -> float:
    """Of the elements of this dimension. Their lengths wait on disk."""
    spool = Spool()
    filled = [piece for piece in pieces if piece.size]
    count = 0
    for number, piece in enumerate(filled):
        mesh = Mesh(piece.points(np.arange(piece.size)), piece.blocks())
        spool[number] = lengths = np.concatenate([[], *mesh.edge_lengths(dimension)])
        count += len(lengths)

    def lots() -> Iterable[np.ndarray]:
        return (spool[number] for number in range(len(filled)))

    return float(np.mean([_ranked(lots, rank) for rank in {(count - 1) // 2, count // 2}]))


def _ranked(lots: Callable[[], Iterable[np.ndarray]], rank: int) -> np.float64:
    """The value of this rank from 0, digit by digit. Positive floats sort as their bits do."""
    known = 0
    for shift in reversed(range(0, 64, _DIGIT_BITS)):
        counts = np.zeros(2**_DIGIT_BITS, np.int64)
        for values in lots():
            digits = (values.view(np.int64) >> shift) - (known << _DIGIT_BITS)
            counts += np.bincount(digits[digits >> _DIGIT_BITS == 0], minlength=len(counts))
        digit = int(counts.cumsum().searchsorted(rank, "right"))
        rank -= int(counts[:digit].sum())
        known = known << _DIGIT_BITS | digit
    return np.int64(known).view(np.float64)


def _has_particles(size: int, blocks: list[Block]) -> bool:
    """Whether a piece has nodes that only elements of no dimension hold, or no other elements."""
    cells = [block for block in blocks if len(block) and block.dimension]
    clouds = [block for block in blocks if len(block) and not block.dimension]
    if not (cells and clouds):
        return bool(size) and not cells
    is_loose = np.ones(size, bool)
    for block in cells:
        is_loose[block.nodes] = False
    return any(is_loose[block.nodes].any() for block in clouds)
