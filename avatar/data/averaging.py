"""Element variables at nodes."""

import numpy as np

from avatar.compiled import kernel
from avatar.data.mesh import Mesh


def cells_to_nodes(mesh: Mesh, values: list[np.ndarray]) -> np.ndarray:
    """Each node's mean over its cells, from an array per block. NaN is left out of the mean."""
    sums, counts = np.zeros(mesh.size), np.zeros(mesh.size, np.int32)
    for block, own in zip(mesh.blocks, values, strict=True):
        if len(own) != len(block):
            raise ValueError(f"{block.name} has {len(block)} cells but {len(own)} values")
        _accumulate(block.nodes, block.offsets, np.ascontiguousarray(own, float), sums, counts)
    with np.errstate(invalid="ignore"):
        return np.divide(sums, counts, out=np.empty(mesh.size, np.result_type("f4", *values)))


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
