"""For every node, the nearest node of another body, by way of a grid of cells."""

import numpy as np

from avatar.compiled import kernel


def nearest_foreign(
    places: np.ndarray, bodies: np.ndarray, in_order: np.ndarray, reach: float
) -> np.ndarray:
    """-1 where none is within `reach`. `in_order` lists the nodes to consider, body by body.

    The grid is periodic. Far-flung nodes wrap around, which costs only needless comparisons.
    """
    low, high = places.min(axis=1), places.max(axis=1)
    shape = np.minimum((high - low) / reach + 1, 2**20).astype(np.int64)
    while shape.prod() > 4 * places.shape[1] + 27:
        shape[shape.argmax()] = (shape.max() + 1) // 2
    first, order = group(_locate(places, low, reach, shape)[in_order], int(shape.prod()))
    order = in_order[order]
    found = _search(places.take(order, axis=1), bodies[order], first, shape, reach)
    nearest = np.full(len(bodies), -1, np.int32)
    nearest[order[found >= 0]] = order[found[found >= 0]]
    return nearest


@kernel
def group(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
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
def _search(
    places: np.ndarray, bodies: np.ndarray, first: np.ndarray, shape: np.ndarray, reach: float
) -> np.ndarray:
    """The nodes are sorted by cell and then body, so each body in a cell is one run of them."""
    ends = np.empty(len(bodies), np.int32)  # at a run's first node: where the run ends
    for cell in range(len(first) - 1):
        start = first[cell]
        for node in range(first[cell], first[cell + 1]):
            start = start if bodies[node] == bodies[start] else node
            ends[start] = node + 1
    nearest, best = np.full(len(bodies), -1, np.int32), np.full(len(bodies), reach * reach)
    nx, ny, nz = shape
    for cell in range(len(first) - 1):
        if first[cell] == first[cell + 1]:
            continue
        x, y, z = cell // (ny * nz), cell // nz % ny, cell % nz
        for i in (x, x - 1 if x else nx - 1, x + 1 if x + 1 < nx else 0):
            for j in (y, y - 1 if y else ny - 1, y + 1 if y + 1 < ny else 0):
                for k in (z, z - 1 if z else nz - 1, z + 1 if z + 1 < nz else 0):
                    beside = (i * ny + j) * nz + k
                    theirs = first[beside]
                    while theirs < first[beside + 1]:
                        ours = first[cell]
                        while ours < first[cell + 1]:
                            if bodies[ours] < bodies[theirs]:
                                _compare(
                                    places, ours, ends[ours], theirs, ends[theirs], best, nearest
                                )
                            ours = ends[ours]
                        theirs = ends[theirs]
    return nearest


@kernel
def _compare(
    places: np.ndarray,
    a: int,
    a_end: int,
    b: int,
    b_end: int,
    best: np.ndarray,
    nearest: np.ndarray,
) -> None:
    x, y, z = places[0], places[1], places[2]
    for one in range(np.uint64(a), np.uint64(a_end)):
        for other in range(np.uint64(b), np.uint64(b_end)):
            square = (x[one] - x[other]) ** 2 + (y[one] - y[other]) ** 2 + (z[one] - z[other]) ** 2
            if square < best[one]:
                nearest[one], best[one] = other, square
            if square < best[other]:
                nearest[other], best[other] = one, square
