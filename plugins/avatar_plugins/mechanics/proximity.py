"""For every node, the nearest node of another body, by way of a grid of cells."""

from itertools import product
from typing import NamedTuple

import numpy as np

from avatar.plugin.kernels import called_with, inlined, kernel

_MAX_CELLS_PER_AXIS = 2**20
_MAX_CELLS_PER_NODE = 4
#: To the cells around one. Its own comes first, since what is found there rules out most others.
_WAYS = np.array(list(product((0, -1, 1), repeat=3)))


def nearest_foreign(
    places: np.ndarray, wanted: np.ndarray, bodies: np.ndarray, in_order: np.ndarray, reach: float
) -> np.ndarray:
    """Per node, or -1 where it is not in the mask `wanted` or none is within `reach`.

    `in_order` lists the nodes to consider, body by body. The grid is periodic: far-flung nodes
    wrap around, which costs only needless comparisons.
    """
    low = places.min(axis=1)
    shape = np.minimum((places.max(axis=1) - low) / reach + 1, _MAX_CELLS_PER_AXIS).astype(np.int64)
    while shape.prod() > _MAX_CELLS_PER_NODE * places.shape[1] + 27:
        shape[shape.argmax()] = (shape.max() + 1) // 2
    cells = np.zeros(places.shape[1], np.int32)
    _locate(places, low, reach, shape, cells)

    # Only cells that are wanted, and have two bodies about them, can hold an answer.
    first_body = np.full(shape.prod(), np.iinfo(np.int32).max, np.int32)
    last_body = np.zeros(shape.prod(), np.int32)
    is_wanted = np.zeros(shape.prod(), bool)
    _mark_cells(cells, bodies, in_order, wanted, first_body, last_body, is_wanted)
    is_mixed = _about(first_body, shape, np.minimum) < _about(last_body, shape, np.maximum)
    is_near = _about(is_mixed & is_wanted, shape, np.logical_or)
    in_order = in_order[is_near.take(cells.take(in_order))]

    first, order = group(in_order, cells.take(in_order), len(is_near))
    limits = np.where(wanted.take(order), reach * reach, 0)
    found = np.full(len(order), -1, np.int32)
    places = places.take(order, axis=1)
    _search(places, *_runs(places, bodies.take(order), first), shape, limits, found)
    nearest = np.full(len(bodies), -1, np.int32)
    nearest[order] = np.append(order, np.int32(-1)).take(found)
    return nearest


def _about(per_cell: np.ndarray, shape: np.ndarray, join: np.ufunc) -> np.ndarray:
    """Join each cell's value with those of the 26 around it."""
    grid = per_cell.reshape(shape)
    for axis in range(3):
        grid = join(grid, join(np.roll(grid, 1, axis), np.roll(grid, -1, axis)))
    return grid.ravel()


@kernel
def _mark_cells(
    cells: np.ndarray,
    bodies: np.ndarray,
    in_order: np.ndarray,
    wanted: np.ndarray,
    first_body: np.ndarray,
    last_body: np.ndarray,
    is_wanted: np.ndarray,
) -> None:
    """Per cell, the first and the last body in it, and whether a node in it is wanted."""
    for node in in_order:
        cell = cells[node]
        first_body[cell] = min(first_body[cell], bodies[node])
        last_body[cell] = bodies[node]
        is_wanted[cell] |= wanted[node]


def group(items: np.ndarray, keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: the items with key k are ordered[first[k]:first[k + 1]]."""
    first = np.zeros(count + 2, np.int64)
    ordered = np.empty_like(items)
    _sort_by_counting(items, keys, first, ordered)
    return first[:-1], ordered


@kernel
def _sort_by_counting(
    items: np.ndarray, keys: np.ndarray, first: np.ndarray, ordered: np.ndarray
) -> None:
    for key in keys:
        first[key + 2] += 1
    for key in range(2, len(first)):
        first[key] += first[key - 1]
    for index in range(len(keys)):
        ordered[first[keys[index] + 1]] = items[index]
        first[keys[index] + 1] += 1


@kernel
def _locate(
    places: np.ndarray, low: np.ndarray, reach: float, shape: np.ndarray, cells: np.ndarray
) -> None:
    for axis in range(3):
        for node in range(len(cells)):
            index = int(min((places[axis, node] - low[axis]) / reach, 1e15))
            cells[node] = cells[node] * shape[axis] + (
                index if index < shape[axis] else index % shape[axis]
            )


class _Runs(NamedTuple):
    """The nodes are sorted by cell and then body, so each body in a cell is one run of them."""

    #: Each cell's first run, and each run's first node.
    of_cell: np.ndarray
    starts: np.ndarray
    #: Each run's body, and its least and greatest corner.
    bodies: np.ndarray
    boxes: np.ndarray


def _runs(places: np.ndarray, bodies: np.ndarray, first: np.ndarray) -> _Runs:
    """`first` has each cell's first node."""
    is_start = np.ones(len(bodies) + 1, bool)
    np.not_equal(bodies[1:], bodies[:-1], out=is_start[1:-1])
    is_start[first] = True
    starts = np.flatnonzero(is_start)
    of_cell = np.cumsum(is_start, dtype=np.int32)[first] - 1
    boxes = np.empty((len(starts) - 1, 2, 3))
    _bound(places, starts, boxes)
    return _Runs(of_cell, starts, bodies[starts[:-1]], boxes)


@called_with("f8[:, ::1], i8[::1], f8[:, :, ::1]")
@kernel
def _bound(places: np.ndarray, starts: np.ndarray, boxes: np.ndarray) -> None:
    for run in range(len(boxes)):
        for axis in range(3):
            low = np.inf
            high = -np.inf
            for node in range(starts[run], starts[run + 1]):
                low = min(low, places[axis, node])
                high = max(high, places[axis, node])
            boxes[run, 0, axis], boxes[run, 1, axis] = low, high


@called_with("f8[:, ::1], i4[::1], i8[::1], i4[::1], f8[:, :, ::1], i8[::1], f8[::1], i4[::1]")
@kernel
def _search(
    places: np.ndarray,
    runs: np.ndarray,
    starts: np.ndarray,
    bodies: np.ndarray,
    boxes: np.ndarray,
    shape: np.ndarray,
    best: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Lower the squared distances `best`, given the `_Runs`."""
    nx, ny, nz = shape[0], shape[1], shape[2]
    for cell in range(len(runs) - 1):
        for ours in range(runs[cell], runs[cell + 1]):
            x, y, z = cell // (ny * nz), cell // nz % ny, cell % nz
            members = starts[ours], starts[ours + 1]
            for way in range(27):
                i, j, k = _WAYS[way, 0], _WAYS[way, 1], _WAYS[way, 2]
                beside = (_wrapped(x + i, nx) * ny + _wrapped(y + j, ny)) * nz + _wrapped(z + k, nz)
                for theirs in range(runs[beside], runs[beside + 1]):
                    if bodies[theirs] != bodies[ours]:
                        others = starts[theirs], starts[theirs + 1]
                        _compare(places, members, others, boxes[theirs], best, nearest)


@inlined
def _wrapped(index: int, count: int) -> int:
    if index < 0:
        return count - 1
    return index if index < count else 0


@inlined
def _compare(
    places: np.ndarray,
    ours: tuple[int, int],
    theirs: tuple[int, int],
    box: np.ndarray,
    best: np.ndarray,
    nearest: np.ndarray,
) -> None:
    x, y, z = places[0], places[1], places[2]
    for one in range(np.uint64(ours[0]), np.uint64(ours[1])):
        least = 0.0
        for axis in range(3):
            at = places[axis, one]
            least += (at - min(max(at, box[0, axis]), box[1, axis])) ** 2
        if least < best[one]:
            closest = best[one]
            found = np.int64(nearest[one])
            for other in range(np.uint64(theirs[0]), np.uint64(theirs[1])):
                square = (
                    (x[one] - x[other]) ** 2 + (y[one] - y[other]) ** 2 + (z[one] - z[other]) ** 2
                )
                if square < closest:
                    closest = square
                    found = np.int64(other)
            best[one], nearest[one] = closest, found
