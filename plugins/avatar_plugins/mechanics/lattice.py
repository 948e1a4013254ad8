"""Smoothing over a length, at a cost that depends on neither the length nor the element size.

As in a particle-in-cell code, nodes deposit their values on a regular lattice, the lattice is
blurred, and nodes interpolate it. Only the lattice points beside a node exist, and each body has
its own, so that values do not leak across a contact.
All sections of a split mesh share one lattice.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avatar.plugin import AvatarError, Frame, Mesh, NearbySummary, Summary, Term, TermSummary
from avatar.plugin.kernels import called_with, inlined, kernel
from avatar_plugins.mechanics import matrices as m
from avatar_plugins.mechanics.sizes import node_weights
from avatar_plugins.mechanics.stencil import coordinates_of, of_mesh

#: Depositing, blurring and interpolating add variances of 1/6, 1/2 and 1/6 of a squared spacing.
#: This spacing makes the standard deviation half of the length.
_SPACING_PER_LENGTH = 0.5 / (5 / 6) ** 0.5
#: Each of those three carries a value up to one spacing along each axis.
_REACH_IN_SPACINGS = 3
#: Keeps the keys of lattice points within 64 bits.
_MAX_CELLS_PER_AXIS = 2**18


def lattice_mean(frame: Frame, scalar: Term, length: float) -> np.ndarray:
    """Around each node, the weighted mean of the values that are present."""
    points, deposits = lattice_summaries(scalar, length)
    cells = _cells(frame, length)
    smoother = of_mesh(frame.intact, points, lambda: _Smoother(cells, frame.summary(points)))
    return smoother.mean(frame.summary(deposits))


def lattice_summaries(scalar: Term, length: float) -> list[Summary]:
    if not length > 0:
        raise AvatarError(f"the length around {scalar} must be above 0, not {length:g}")
    return [_Points(length), _Deposits(length, scalar)]


class _PointsPart(NamedTuple):
    keys: np.ndarray
    #: What the nodes deposit if each has the value 1.
    weights: np.ndarray


class _DepositsPart(NamedTuple):
    sums: np.ndarray
    #: Of the nodes that have a value; `None` if all do.
    weights: np.ndarray | None


@dataclass(frozen=True)
class _Points(NearbySummary):
    length: float
    halo = 1  # for the nodes' weights

    @property
    def terms(self) -> list[Term]:
        return []

    def reach(self, mesh: Mesh) -> float:
        return _REACH_IN_SPACINGS * _spacing(mesh, self.length)

    def gather(self, frame: Frame) -> tuple:
        cells = _cells(frame, self.length)
        ones = np.ones(frame.intact.size, np.float32)
        return _PointsPart(cells.keys[cells.core_points], cells.deposit(ones))

    def merge(self, parts: list) -> list:
        return parts


@dataclass(frozen=True)
class _Deposits(TermSummary, _Points):
    def gather(self, frame: Frame) -> tuple:
        cells = _cells(frame, self.length)
        values = frame[self.term]
        present = np.isfinite(values)
        if present.all():
            return _DepositsPart(cells.deposit(values), None)
        return _DepositsPart(cells.deposit(np.where(present, values, 0)), cells.deposit(present))


class _Cells:
    """Where the nodes of one frame lie on the lattice, and which points are at their corners."""

    def __init__(self, mesh: Mesh, is_core: np.ndarray, length: float) -> None:
        least, greatest = mesh.model_bounds.astype(float)
        spacing = _spacing(mesh, length)
        positions = (coordinates_of(mesh) - least[:, None]) / spacing
        cells = positions.astype(np.int64)
        self._fractions = (positions - cells).astype(np.float32)
        self._box = cells.min(axis=1), cells.max(axis=1) + 1

        # The key of a lattice point counts along x, y, z and then bodies, with a margin on each.
        self._shape = ((greatest - least) / spacing).astype(np.int64) + 3
        self.strides = np.cumprod([1, *self._shape[:2]])
        keys = mesh.bodies * self._shape.prod() + (self.strides[:, None] * cells).sum(axis=0)
        cell_keys, cell_of = np.unique(keys, return_inverse=True)
        corner_keys = cell_keys[:, None] + np.array(list(np.ndindex(2, 2, 2))) @ self.strides
        self.keys, corners = np.unique(corner_keys, return_inverse=True)
        self._cell_of = cell_of.astype(np.uint32)
        self._corners = corners.reshape(-1, 8).astype(np.uint32)

        self._weights = np.where(is_core, node_weights(mesh), np.float32(0))
        has_core = np.bincount(cell_of[is_core], minlength=len(cell_keys)) > 0
        self.core_points = np.zeros(len(self.keys), bool)
        self.core_points[self._corners[has_core]] = True

    def are_near(self, keys: np.ndarray) -> np.ndarray:
        """Which of some lattice points blurring may carry to these."""
        is_near = np.ones(len(keys), bool)
        for stride, count, first, last in zip(self.strides, self._shape, *self._box, strict=True):
            index = keys // stride % count
            is_near &= (first - 1 <= index) & (index <= last + 1)
        return is_near

    def deposit(self, values: np.ndarray) -> np.ndarray:
        """Those of the core, on the `core_points`."""
        sums = np.zeros(len(self.keys))
        values = np.asarray(values, np.float32)
        _deposit(values, self._weights, self._cell_of, self._fractions, self._corners, sums)
        return sums[self.core_points]

    def interpolate(self, at_points: np.ndarray) -> np.ndarray:
        at_nodes = np.empty(len(self._cell_of))
        _interpolate(at_points, self._cell_of, self._fractions, self._corners, at_nodes)
        return at_nodes


class _Smoother:
    """Takes to a frame's nodes what the parts around them have deposited."""

    def __init__(self, cells: _Cells, parts: list[_PointsPart]) -> None:
        self._cells = cells
        self._chosen = [cells.are_near(part.keys) for part in parts]
        near = [part.keys[chosen] for part, chosen in zip(parts, self._chosen, strict=True)]
        keys = near[0] if len(near) == 1 else np.unique(np.concatenate(near))
        self._targets = [keys.searchsorted(some) for some in near]
        self._corners = keys.searchsorted(cells.keys)
        self._neighbours = np.array(
            [_places(keys, keys + way * stride) for stride in cells.strides for way in (-1, 1)]
        )
        self._weights = [part.weights for part in parts]
        self._total_weights = self._smooth(self._weights)

    def mean(self, parts: list[_DepositsPart]) -> np.ndarray:
        sums = self._smooth([part.sums for part in parts])
        if all(part.weights is None for part in parts):
            return np.asarray(sums / self._total_weights)
        pairs = zip(parts, self._weights, strict=True)
        weights = [every if part.weights is None else part.weights for part, every in pairs]
        return np.asarray(sums / self._smooth(weights))

    def _smooth(self, deposits: Sequence[np.ndarray]) -> np.ndarray:
        # The last place stands for every absent point, and stays 0.
        held = np.zeros(self._neighbours.shape[1] + 1)
        for values, chosen, targets in zip(deposits, self._chosen, self._targets, strict=True):
            held[targets] += values[chosen]
        blurred = np.zeros_like(held)
        for lower, upper in self._neighbours.reshape(3, 2, -1):
            _blur(held, lower, upper, blurred)
            held, blurred = blurred, held
        return self._cells.interpolate(held[self._corners])


def _cells(frame: Frame, length: float) -> _Cells:
    mesh = frame.intact
    return of_mesh(mesh, ("cells", length), lambda: _Cells(mesh, frame.is_core, length))


def _spacing(mesh: Mesh, length: float) -> float:
    extent = np.ptp(mesh.model_bounds.astype(float), axis=0).max()
    return float(max(length * _SPACING_PER_LENGTH, extent / _MAX_CELLS_PER_AXIS))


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


@called_with("f4[::1], f4[::1], u4[::1], f4[:, ::1], u4[:, ::1], f8[::1]")
@kernel
def _deposit(
    values: np.ndarray,
    weights: np.ndarray,
    cell_of: np.ndarray,
    fractions: np.ndarray,
    corners: np.ndarray,
    sums: np.ndarray,
) -> None:
    for node in range(len(values)):
        shares = _corner_shares(fractions, node)
        deposit = np.float64(values[node]) * weights[node]
        for corner in range(8):
            sums[corners[cell_of[node], corner]] += shares[corner] * deposit


@called_with("f8[::1], u4[::1], u4[::1], f8[::1]")
@kernel
def _blur(held: np.ndarray, lower: np.ndarray, upper: np.ndarray, blurred: np.ndarray) -> None:
    for point in range(len(lower)):
        blurred[point] = 2 * held[point] + (held[lower[point]] + held[upper[point]])


@called_with("f8[::1], u4[::1], f4[:, ::1], u4[:, ::1], f8[::1]")
@kernel
def _interpolate(
    held: np.ndarray,
    cell_of: np.ndarray,
    fractions: np.ndarray,
    corners: np.ndarray,
    totals: np.ndarray,
) -> None:
    for node in range(len(totals)):
        shares = _corner_shares(fractions, node)
        total = 0.0
        for corner in range(8):
            total += shares[corner] * held[corners[cell_of[node], corner]]
        totals[node] = total
