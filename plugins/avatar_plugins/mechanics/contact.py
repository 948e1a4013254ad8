"""The gap from each node to the nearest other body. A body is a connected set of elements."""

import math
from typing import NamedTuple

import numpy as np

from avatar.compiled import kernel
from avatar.data import Mesh
from avatar.features import Frame, Survey, Term, operator
from avatar.plugin import FeatureFamily
from avatar_plugins.mechanics import matrices as m
from avatar_plugins.mechanics.stencil import per_mesh

_MIXED = -1


@operator("gap to the nearest other body, moved by {0}", takes=("vector",), whole=True, cost=100)
def gap(frame: Frame, displacement: Term) -> np.ndarray:
    """Zero in contact or overlap, and infinite beyond about two elements' width."""
    mesh, bodies = frame.geometry, _bodies(frame.geometry)
    gaps = np.full(mesh.size, np.inf, np.float32)
    if bodies.count > 1 and bodies.reach > 0:
        places = np.add(
            mesh.points.T,
            np.nan_to_num(frame[displacement], posinf=0, neginf=0),
            order="C",
            dtype=float,
        )
        nearest = _nearest_foreign(
            places, bodies.of_node, *_cells(places, bodies.reach), bodies.reach
        )
        _distances(places, nearest, mesh.patches.nodes, mesh.patches.offsets, *bodies[3:], gaps)
    return gaps


class Contact(FeatureFamily):
    """The gap to the nearest other body."""

    operators = (gap,)

    def propose(self, survey: Survey) -> list[Term]:
        mesh = survey.geometry
        if not isinstance(mesh, Mesh) or survey.displacement is None or _bodies(mesh).count < 2:
            return []
        return [Term("gap", (survey.displacement,))]


class Bodies(NamedTuple):
    of_node: np.ndarray  # 0 for a node in no element
    count: int  # type: ignore[assignment]
    reach: float
    first_patch: np.ndarray  # node n is in the patches patches[first_patch[n]:first_patch[n + 1]]
    patches: np.ndarray


@per_mesh
def _bodies(mesh: Mesh) -> Bodies:
    patches = mesh.patches
    first, owners = _group(patches.nodes.view(np.int32), mesh.size)
    lengths = np.diff(patches.offsets.astype(np.int64))
    owners = np.repeat(np.arange(len(patches), dtype=np.int32), lengths)[owners]
    of_node, count = patches.components(patches.dimensions[owners[first[:-1]]] > 0)
    spanning = np.flatnonzero(patches.dimensions)
    if not len(spanning):
        return Bodies(of_node, count, 0, first, owners)
    widths = _widths(np.ascontiguousarray(mesh.points.T, float), patches.nodes, patches.offsets)[
        spanning
    ]
    # Wide enough that a node resting on the middle of a coarse element finds its corners.
    return Bodies(
        of_node, count, float(max(2 * np.median(widths), np.quantile(widths, 0.99))), first, owners
    )


def _cells(places: np.ndarray, reach: float) -> tuple[np.ndarray, tuple[int, ...]]:
    """The cell of each node in a periodic grid, and the grid's shape.

    Far-flung nodes wrap around, which bounds the grid and costs only needless comparisons.
    """
    low, high = places.min(axis=1), places.max(axis=1)
    shape = np.minimum((high - low) / reach + 1, 2**20).astype(np.int64)
    while shape.prod() > 4 * places.shape[1] + 27:
        shape[shape.argmax()] = (shape.max() + 1) // 2
    return _locate(places, low, reach, shape), tuple(shape.tolist())


@kernel
def _locate(places: np.ndarray, low: np.ndarray, reach: float, shape: np.ndarray) -> np.ndarray:
    cells = np.zeros(places.shape[1], np.int32)
    for axis in range(3):
        for node in range(len(cells)):
            index = int(min((places[axis, node] - low[axis]) / reach, 1e15))
            cells[node] = cells[node] * shape[axis] + (
                index if index < shape[axis] else index % shape[axis]
            )
    return cells


@kernel
def _widths(points: np.ndarray, nodes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Twice the root-mean-square distance of a patch's nodes from its centre."""
    widths = np.empty(len(offsets) - 1)
    for patch in range(len(widths)):
        origin, total, squares = m.vector_at(points, nodes[offsets[patch]], 0), m.ZERO[0], 0.0
        for slot in range(offsets[patch], offsets[patch + 1]):
            arm = m.plus(m.vector_at(points, nodes[slot], 0), origin, -1.0)
            total, squares = m.plus(total, arm, 1.0), squares + m.dot(arm, arm)
        count = offsets[patch + 1] - offsets[patch]
        widths[patch] = 2 * math.sqrt(max(0.0, squares - m.dot(total, total) / count) / count)
    return widths


@kernel
def _group(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: those with key k are order[first[k]:first[k + 1]]."""
    first = np.zeros(count + 2, np.int64)
    for key in keys:
        first[key + 2] += 1
    for key in range(count):
        first[key + 2] += first[key + 1]
    order = np.empty(len(keys), np.int32)
    for item in range(len(keys)):
        order[first[keys[item] + 1]] = item
        first[keys[item] + 1] += 1
    return first[:-1], order


@kernel
def _nearest_foreign(
    places: np.ndarray,
    bodies: np.ndarray,
    cells: np.ndarray,
    shape: tuple[int, int, int],
    reach: float,
) -> np.ndarray:
    """For each node, the nearest node of another body within reach, or -1."""
    nx, ny, nz = shape
    first, order = _group(cells, nx * ny * nz)
    tenants = np.zeros(nx * ny * nz, np.int32)
    for node in range(len(cells)):
        if bodies[node] and tenants[cells[node]] != bodies[node]:
            tenants[cells[node]] = _MIXED if tenants[cells[node]] else bodies[node]
    nearest, best = np.full(len(cells), -1, np.int32), np.full(len(cells), reach * reach)
    for cell in np.flatnonzero(tenants):
        x, y, z = cell // (ny * nz), cell // nz % ny, cell % nz
        for i in ((x - 1) % nx, x, (x + 1) % nx):
            for j in ((y - 1) % ny, y, (y + 1) % ny):
                for k in ((z - 1) % nz, z, (z + 1) % nz):
                    beside = (i * ny + j) * nz + k
                    if not tenants[beside] or tenants[beside] == tenants[cell] != _MIXED:
                        continue
                    for node in order[first[cell] : first[cell + 1]]:
                        if not bodies[node] or bodies[node] == tenants[beside]:
                            continue
                        here = m.vector_at(places, node, 0)
                        for other in order[first[beside] : first[beside + 1]]:
                            if bodies[other] and bodies[other] != bodies[node]:
                                arm = m.plus(m.vector_at(places, other, 0), here, -1.0)
                                if m.dot(arm, arm) < best[node]:
                                    nearest[node], best[node] = other, m.dot(arm, arm)
    return nearest


@kernel
def _distances(
    places: np.ndarray,
    nearest: np.ndarray,
    nodes: np.ndarray,
    offsets: np.ndarray,
    first_patch: np.ndarray,
    patches: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """Refine each nearest node to the nearest point of the elements around it."""
    arms = np.empty((3, np.diff(offsets).max()))
    shares = np.empty(arms.shape[1])
    for node in np.flatnonzero(nearest >= 0):
        other = nearest[node]
        for patch in patches[first_patch[other] : first_patch[other + 1]]:
            corners = nodes[offsets[patch] : offsets[patch + 1]]
            for corner in range(len(corners)):
                shares[corner] = corners[corner] == other
                for axis in range(3):
                    arms[axis, corner] = places[axis, corners[corner]] - places[axis, node]
            gaps[node] = min(gaps[node], _hull_distance(arms, shares[: len(corners)]))


@kernel
def _hull_distance(arms: np.ndarray, shares: np.ndarray) -> float:
    """From the origin to the convex hull of `arms`, by moving weight from the worst corner to the
    best (Mitchell, Demyanov and Malozemov). `shares` is the mixture to start from."""
    point, total = m.ZERO[0], shares.sum()
    for corner in range(len(shares)):
        shares[corner] /= total
        point = m.plus(point, m.vector_at(arms, corner, 0), shares[corner])
    for _ in range(24):
        best, worst, least, most = 0, 0, np.inf, -np.inf
        for corner in range(len(shares)):
            height = m.dot(point, m.vector_at(arms, corner, 0))
            if height < least:
                best, least = corner, height
            if shares[corner] > 0 and height > most:
                worst, most = corner, height
        if m.dot(point, point) - least <= 1e-3 * m.dot(point, point):
            break
        way = m.plus(m.vector_at(arms, best, 0), m.vector_at(arms, worst, 0), -1.0)
        moved = min(shares[worst], (most - least) / m.dot(way, way))
        shares[best], shares[worst] = shares[best] + moved, shares[worst] - moved
        point = m.plus(point, way, moved)
    return math.sqrt(m.dot(point, point))
