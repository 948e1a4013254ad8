"""Least-squares gradients on patches, and averaging between patches and nodes.

Solvers compute strain and stress per element, so these do too. The same fit serves solids,
shells, beams and particles: it is made within the line or plane that a patch spans.
"""

import math
import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from avatar.plugin import AvatarError, Mesh
from avatar.plugin.kernels import inlined, kernel
from avatar_plugins.mechanics import matrices as m

#: By mesh: what has been made, and a lock for each key.
_derived: WeakKeyDictionary[Mesh, tuple[dict[Hashable, Any], dict[Hashable, threading.Lock]]] = (
    WeakKeyDictionary()
)
_registering = threading.Lock()


def of_mesh[Derived](mesh: Mesh, key: Hashable, make: Callable[[], Derived]) -> Derived:
    """Made once for each mesh and key, however many threads ask, and forgotten with the mesh."""
    if mesh.kind != "mesh":
        raise AvatarError(f"a feature needs a mesh, but this data is of the kind {mesh.kind}")
    with _registering:
        made, locks = _derived.setdefault(mesh, ({}, {}))
    with locks.setdefault(key, threading.Lock()):
        if key not in made:
            made[key] = make()
        return made[key]


def per_mesh[Derived](derive: Callable[[Mesh], Derived]) -> Callable[[Any], Derived]:
    """Decorate a function of a mesh alone, to keep its result as `of_mesh` does."""

    @wraps(derive)
    def cached(mesh: Mesh) -> Derived:
        return of_mesh(mesh, derive, lambda: derive(mesh))

    return cached


@per_mesh
def coordinates_of(mesh: Mesh) -> np.ndarray:
    """(3, nodes), as kernels take vectors."""
    return np.ascontiguousarray(mesh.points.T, float)


class Stencil(NamedTuple):
    """A patch's gradient is the sum over its slots of value × `weights[slot]`."""

    nodes: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    ranks: np.ndarray  # how many dimensions each patch spans
    axes: np.ndarray  # (3, patches): the normal of a plane patch, or the tangent of a line; else 0


@per_mesh
def stencil_of(mesh: Mesh) -> Stencil:
    patches = mesh.patches
    weights = np.zeros((len(patches.nodes), 3), np.float32)
    axes = np.zeros((3, len(patches)), np.float32)
    stencil = Stencil(patches.nodes, patches.offsets, weights, patches.dimensions.copy(), axes)
    _fit(coordinates_of(mesh), *stencil)
    return stencil


def patch_gradients(mesh: Mesh, rows: np.ndarray) -> np.ndarray:
    """(3, patches) for the one row of a scalar; (9, patches) for the three of a vector."""
    stencil = stencil_of(mesh)
    gradients = np.empty((3 * len(rows), len(stencil.ranks)), np.float32)
    is_vector = True if len(rows) == 3 else None
    _gradients(stencil.nodes, stencil.offsets, stencil.weights, rows, gradients, is_vector)
    return gradients


def to_nodes(mesh: Mesh, per_patch: np.ndarray) -> np.ndarray:
    """At each node, the mean over its patches."""
    patches = mesh.patches
    total = np.zeros(mesh.size, np.float32)
    _scatter(patches.nodes, patches.offsets, per_patch, total)
    total *= patches.shares
    return total


def blur(mesh: Mesh, values: np.ndarray) -> np.ndarray:
    """One ring: from nodes to patches, and back."""
    patches = mesh.patches
    total = np.zeros_like(values)
    _blur(patches.nodes, patches.offsets, values, total)
    total *= patches.shares
    return total


@kernel
def lengths(vectors: np.ndarray) -> np.ndarray:
    """Squared in double precision, so that no choice of units overflows."""
    out = np.empty(vectors.shape[1], np.float32)
    for site in range(len(out)):
        vector = m.vector_at(vectors, site)
        out[site] = math.sqrt(m.dot(vector, vector))
    return out


@inlined
def projector(rank: int, axis: m.Vector) -> m.Matrix:
    """Onto the space that a patch spans."""
    along = m.outer(axis, axis)
    return along if rank < 2 else m.add(m.IDENTITY, along, -1.0)


@kernel
def _fit(
    points: np.ndarray,
    nodes: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    ranks: np.ndarray,
    axes: np.ndarray,
) -> None:
    for patch in range(len(ranks)):
        first = offsets[patch]
        last = offsets[patch + 1]
        centre = m.ZERO_VECTOR
        moments = m.ZERO
        for slot in range(first, last):
            centre = m.plus(centre, m.vector_at(points, nodes[slot]), 1 / (last - first))
        for slot in range(first, last):
            arm = m.plus(m.vector_at(points, nodes[slot]), centre, -1.0)
            moments = m.add(moments, m.outer(arm, arm), 1.0)
        size = m.trace(moments)
        if not size > 0 or not ranks[patch]:
            ranks[patch] = 0
            continue
        moments = m.scaled(moments, 1 / size)
        minors = m.cofactors(moments)
        axis = m.ZERO_VECTOR
        if m.trace(minors) < 1e-9:
            ranks[patch] = 1
        elif m.determinant(moments) < 1e-9 * m.trace(minors):
            ranks[patch] = min(ranks[patch], 2)
        if ranks[patch] < 3:
            axis = m.leading_axis(minors if ranks[patch] == 2 else moments)
            axes[0, patch], axes[1, patch], axes[2, patch] = axis
        within = projector(ranks[patch], axis)
        solve = m.product(within, m.inverse(m.add(m.add(moments, m.IDENTITY, 1.0), within, -1.0)))
        for slot in range(first, last):
            arm = m.plus(m.vector_at(points, nodes[slot]), centre, -1.0)
            weights[slot, 0], weights[slot, 1], weights[slot, 2] = m.times(
                m.apply(solve, arm), 1 / size
            )


@kernel
def _gradients(
    nodes: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
    vector: bool | None,
) -> None:
    """`vector` is None for a scalar, which compiles its branches away."""
    zero: Any = (np.float32(0), np.float32(0), np.float32(0))
    for patch in range(len(offsets) - 1):
        base = nodes[offsets[patch]]
        x = zero
        y = zero
        z = zero
        # Differences from one node keep a rigid translation at exactly zero.
        for slot in range(offsets[patch] + np.uint64(1), offsets[patch + 1]):
            node = nodes[slot]
            weight = (weights[slot, 0], weights[slot, 1], weights[slot, 2])
            x = m.plus(x, weight, rows[0, node] - rows[0, base])
            if vector is not None:
                y = m.plus(y, weight, rows[1, node] - rows[1, base])
                z = m.plus(z, weight, rows[2, node] - rows[2, base])
        out[0, patch], out[1, patch], out[2, patch] = x
        if vector is not None:
            out[3, patch], out[4, patch], out[5, patch] = y
            out[6, patch], out[7, patch], out[8, patch] = z


@kernel
def _scatter(nodes: np.ndarray, offsets: np.ndarray, values: np.ndarray, total: np.ndarray) -> None:
    for patch in range(len(values)):
        value = values[patch]
        for slot in range(offsets[patch], offsets[patch + 1]):
            total[nodes[slot]] += value


@kernel
def _blur(nodes: np.ndarray, offsets: np.ndarray, values: np.ndarray, total: np.ndarray) -> None:
    for patch in range(len(offsets) - 1):
        first = offsets[patch]
        last = offsets[patch + 1]
        mean = values.dtype.type(0)
        for slot in range(first, last):
            mean += values[nodes[slot]]
        mean /= values.dtype.type(last - first)
        for slot in range(first, last):
            total[nodes[slot]] += mean
