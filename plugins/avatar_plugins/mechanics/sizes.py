"""How large the elements of a mesh are."""

import math

import numpy as np

from avatar.plugin import Mesh, Survey
from avatar.plugin.kernels import kernel
from avatar_plugins.mechanics import matrices as m
from avatar_plugins.mechanics.stencil import coordinates_of, per_mesh, to_nodes

#: The lengths of the neighbourhoods that are proposed, in sides of the elements that were painted.
_NEAR = 3
_FAR = 6


def painted_lengths(survey: Survey) -> tuple[float, float]:
    """A near and a far length, which suit the elements at the salient nodes, or else all."""
    if survey.by_pieces:
        return 0, 0
    sides = [
        node_spacings(example.dataset.geometry(example.step))[example.sites[example.levels > 0]]
        for example in survey.salient_examples()
    ]
    pooled = np.concatenate(sides or [node_spacings(survey.geometry)])
    side = float(np.median(pooled)) if len(pooled) else 0
    return float(f"{_NEAR * side:.2g}"), float(f"{_FAR * side:.2g}")


@per_mesh
def patch_widths(mesh: Mesh) -> np.ndarray:
    """Twice the root-mean-square distance of a patch's nodes from its centre: a cube's diagonal."""
    return _widths(coordinates_of(mesh), mesh.patches.nodes, mesh.patches.offsets)


@per_mesh
def node_spacings(mesh: Mesh) -> np.ndarray:
    """At each node, the side of the elements around it; 0 at a node in none."""
    sides = patch_widths(mesh) / np.sqrt(np.maximum(mesh.patches.dimensions, 1), dtype=float)
    return to_nodes(mesh, sides.astype(np.float32))


@per_mesh
def node_weights(mesh: Mesh) -> np.ndarray:
    """The measure that each node stands for, so that refining a part adds no weight.

    It is a share of a cube around the model, which suits single precision in any unit.
    """
    side = float(np.ptp(mesh.model_bounds, axis=0).max()) or 1
    shares = mesh.measures_of(np.arange(mesh.size)) / side**mesh.measure_dimension
    return np.maximum(shares, 1e-30).astype(np.float32)  # a node in no element still has a mean


@kernel
def _widths(points: np.ndarray, nodes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    widths = np.empty(len(offsets) - 1)
    for patch in range(len(widths)):
        origin = m.vector_at(points, nodes[offsets[patch]])
        total = m.ZERO_VECTOR
        squares = 0.0
        for slot in range(offsets[patch], offsets[patch + 1]):
            arm = m.plus(m.vector_at(points, nodes[slot]), origin, -1.0)
            total = m.plus(total, arm, 1.0)
            squares += m.dot(arm, arm)
        count = offsets[patch + 1] - offsets[patch]
        widths[patch] = 2 * math.sqrt(max(0.0, squares - m.dot(total, total) / count) / count)
    return widths
