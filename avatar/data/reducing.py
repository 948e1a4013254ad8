"""Values carried between the elements of a mesh and its nodes."""

from collections.abc import Iterator, Sequence

import numpy as np

from avatar.compiled import kernel
from avatar.data.cells import Block
from avatar.data.geometry import Reduction


def to_nodes(blocks: Sequence[Block], size: int, values: np.ndarray, how: Reduction) -> np.ndarray:
    """Each node's mean, greatest or least value over its elements, leaving out NaN."""
    dtype = np.result_type(np.float32, values)
    if how == "mean":
        sums, counts = sum_at_nodes(blocks, size, values)
        with np.errstate(invalid="ignore"):
            return np.divide(sums, counts, out=np.empty(size, dtype))
    sign = 1.0 if how == "max" else -1.0
    greatest = np.full(size, np.nan)
    for block, part in _by_block(blocks, values):
        _raise_to(block.nodes, block.offsets, sign * part, greatest)
    return (sign * greatest).astype(dtype, copy=False)


def sum_at_nodes(
    blocks: Sequence[Block], size: int, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's sum over those of its elements that have a value, and their number."""
    sums = np.zeros(size)
    counts = np.zeros(size, np.int32)
    for block, part in _by_block(blocks, values):
        _accumulate(block.nodes, block.offsets, part, sums, counts)
    return sums, counts


def cells_touching(block: Block, inside: np.ndarray) -> np.ndarray:
    """The indices of the cells that have a node in the mask."""
    return np.flatnonzero(_touch(block.nodes, block.offsets, inside))


def _by_block(blocks: Sequence[Block], values: np.ndarray) -> Iterator[tuple[Block, np.ndarray]]:
    if len(values) != (count := sum(map(len, blocks))):
        raise ValueError(f"there are {count} elements but {len(values)} values")
    start = 0
    for block in blocks:
        yield block, np.require(values[start : start + len(block)], float, ["C", "W"])
        start += len(block)


@kernel
def _accumulate(
    nodes: np.ndarray, offsets: np.ndarray, values: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    for cell, value in enumerate(values):
        if not np.isnan(value):
            for entry in range(np.uint64(offsets[cell]), np.uint64(offsets[cell + 1])):
                node = np.uint64(nodes[entry])
                sums[node] += value
                counts[node] += 1


@kernel
def _touch(nodes: np.ndarray, offsets: np.ndarray, inside: np.ndarray) -> np.ndarray:
    touched = np.zeros(len(offsets) - 1, np.bool_)
    for cell in range(len(touched)):
        for entry in range(np.uint64(offsets[cell]), np.uint64(offsets[cell + 1])):
            touched[cell] |= inside[np.uint64(nodes[entry])]
    return touched


@kernel
def _raise_to(
    nodes: np.ndarray, offsets: np.ndarray, values: np.ndarray, greatest: np.ndarray
) -> None:
    for cell, value in enumerate(values):
        if not np.isnan(value):
            for entry in range(np.uint64(offsets[cell]), np.uint64(offsets[cell + 1])):
                node = np.uint64(nodes[entry])
                if not greatest[node] >= value:  # true of NaN too
                    greatest[node] = value
