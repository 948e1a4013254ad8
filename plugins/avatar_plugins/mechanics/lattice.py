"""Smoothing over a length, at a cost that depends on neither the length nor the element size.

As in a particle-in-cell code, nodes deposit their values on a regular lattice, the lattice is
blurred, and nodes interpolate it. Only the lattice points beside a node exist, and each body has
its own, so that values do not leak across a contact.
"""

import threading

import numpy as np

from avatar.plugin import Mesh
from avatar.plugin.kernels import called_with, inlined, kernel
from avatar_plugins.mechanics import matrices as m
from avatar_plugins.mechanics.sizes import node_weights
from avatar_plugins.mechanics.stencil import coordinates_of, per_mesh

#: Depositing, blurring and interpolating add variances of 1/6, 1/2 and 1/6 of a squared spacing.
#: This spacing makes the standard deviation half of the length.
_SPACING_PER_LENGTH = 0.5 / (5 / 6) ** 0.5
#: Keeps the keys of lattice points within 64 bits.
_MAX_CELLS_PER_AXIS = 2**18


class Lattice:
    """The lattice of one mesh and one length."""

    def __init__(self, mesh: Mesh, length: float) -> None:
        positions = coordinates_of(mesh)
        positions = positions - positions.min(axis=1, keepdims=True)
        positions /= max(length * _SPACING_PER_LENGTH, positions.max() / _MAX_CELLS_PER_AXIS)
        cells = positions.astype(np.int64)
        self._fractions = (positions - cells).astype(np.float32)

        # The key of a lattice point counts along x, y, z and then bodies, with a margin on each.
        strides = np.cumprod([1, *(cells.max(axis=1) + 3)])
        bodies, _ = mesh.components(np.ones(mesh.size, bool))
        keys = bodies * strides[3] + (strides[:3, None] * cells).sum(axis=0)
        cell_keys, cell_of = np.unique(keys, return_inverse=True)
        corner_keys = cell_keys[:, None] + np.array(list(np.ndindex(2, 2, 2))) @ strides[:3]
        point_keys, corners = np.unique(corner_keys, return_inverse=True)
        self._cell_of = cell_of.astype(np.uint32)
        self._corners = corners.reshape(-1, 8).astype(np.uint32)
        self._neighbours = np.array(
            [
                _places(point_keys, point_keys + way * step)
                for step in strides[:3]
                for way in (-1, 1)
            ]
        )
        self._weights = node_weights(mesh)
        self._total_weights = self._sum(np.ones(mesh.size, np.float32))

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Around each node, the weighted mean of the values that are present."""
        present = np.isfinite(values)
        if present.all():
            return self._sum(values) / self._total_weights
        return self._sum(np.where(present, values, 0)) / self._sum(present.astype(np.float32))

    def _sum(self, values: np.ndarray) -> np.ndarray:
        sums = np.empty(len(values))
        _smooth(
            np.asarray(values, np.float32),
            self._weights,
            self._cell_of,
            self._fractions,
            self._corners,
            self._neighbours,
            sums,
        )
        return sums


def lattice_of(mesh: Mesh, length: float) -> Lattice:
    lattices, lock = _lattices(mesh)
    with lock:
        if length not in lattices:
            lattices[length] = Lattice(mesh, length)
        return lattices[length]


@per_mesh
def _lattices(_mesh: Mesh) -> tuple[dict[float, Lattice], threading.Lock]:
    return {}, threading.Lock()


def _places(ascending: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The index of each wanted key, or one past the last where it is absent."""
    places = np.searchsorted(ascending, wanted)
    found = ascending.take(places, mode="clip") == wanted
    return np.where(found, places, len(ascending)).astype(np.uint32)


@inlined
def _corner_shares(fractions: np.ndarray, node: int) -> tuple[float, ...]:
    """The trilinear weights of the corners of a node's cell, with z changing fastest."""
    x, y, z = m.vector_at(fractions, node)
    a, b, c, d = (1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y
    return a - a * z, a * z, b - b * z, b * z, c - c * z, c * z, d - d * z, d * z


@called_with("f4[::1], f4[::1], u4[::1], f4[:, ::1], u4[:, ::1], u4[:, ::1], f8[::1]")
@kernel
def _smooth(
    values: np.ndarray,
    weights: np.ndarray,
    cell_of: np.ndarray,
    fractions: np.ndarray,
    corners: np.ndarray,
    neighbours: np.ndarray,
    sums: np.ndarray,
) -> None:
    point_count = neighbours.shape[1]
    held = np.zeros(point_count + 1)  # the last stands for every absent point, and stays 0
    for node in range(len(values)):
        shares = _corner_shares(fractions, node)
        deposit = np.float64(values[node]) * weights[node]
        for corner in range(8):
            held[corners[cell_of[node], corner]] += shares[corner] * deposit
    blurred = np.zeros(point_count + 1)
    for axis in range(3):
        for point in range(point_count):
            beside = held[neighbours[2 * axis, point]] + held[neighbours[2 * axis + 1, point]]
            blurred[point] = 2 * held[point] + beside
        held, blurred = blurred, held
    for node in range(len(values)):
        shares = _corner_shares(fractions, node)
        total = 0.0
        for corner in range(8):
            total += shares[corner] * held[corners[cell_of[node], corner]]
        sums[node] = total
