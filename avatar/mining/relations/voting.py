"""A randomised Hough transform, which proposes planes.

In dual space each row is a hyperplane, and a relation is a point where many meet. Rows drawn at
random, one fewer than there are variables, meet in a line: the planes that turn about them. Every
other row crosses that line once, and votes for that angle. So one row fewer must be drawn right
than in RANSAC, and steep planes get bins as fair as level ones.
"""

import numpy as np

from avatar.compiled import kernel

_BINS = 256


@kernel
def best_plane(
    points: np.ndarray,
    shuffled: np.ndarray,
    draws: np.ndarray,
    widths: tuple[int, ...],
    normal: np.ndarray,
) -> tuple[float, float]:
    """The strength and offset of the plane with the clearest peak. Its `normal` is filled in.

    `points` is (variables, rows), and `shuffled` the same with each variable in an order of its
    own. Each row of `draws` has uniform numbers for one trial. A peak is any of `widths` bins wide.
    Its strength is the square root of its votes, less that of the votes beside it or, if they are
    more, of the shuffled votes.
    """
    size, count = points.shape
    basis = np.empty((size, size))
    scratch = np.empty((2, count), np.float32)
    votes = np.empty(3 * _BINS + 1, np.float32)
    chance = np.empty(3 * _BINS + 1, np.float32)
    best = 0.0
    offset = 0.0
    for draw in draws:
        anchor = points[:, int(draw[0] * count)]
        if not _pencil(points, draw, basis):
            continue
        _vote(points, anchor, basis, scratch, votes)
        has_chance = False
        for width in widths:
            for start in range(_BINS, 2 * _BINS, width // 2):
                stop = start + width
                peak = votes[stop] - votes[start]
                if peak <= best * best:
                    continue
                beside = (votes[stop + width] - votes[start - width] - peak) / 2
                if np.sqrt(peak) - np.sqrt(beside) <= best:
                    continue
                if not has_chance:
                    _vote(shuffled, anchor, basis, scratch, chance)
                    has_chance = True
                strength = np.sqrt(peak) - np.sqrt(max(beside, chance[stop] - chance[start]))
                if strength > best:
                    best = strength
                    slant = (start + stop) / _BINS % 2 - 1
                    offset = 0.0
                    for axis in range(size):
                        normal[axis] = (1 - abs(slant)) * basis[-2, axis] - slant * basis[-1, axis]
                        offset += normal[axis] * anchor[axis]
    return best, offset


@kernel
def _pencil(points: np.ndarray, draw: np.ndarray, basis: np.ndarray) -> bool:
    """Fill in an orthonormal basis, whose last two vectors are normal to the drawn rows' span."""
    size, count = points.shape
    first = int(draw[0] * count)
    for row in range(size):
        for axis in range(size):
            if row < size - 2:
                basis[row, axis] = points[axis, int(draw[row + 1] * count)] - points[axis, first]
            else:
                basis[row, axis] = np.cos(1e3 * draw[axis] + row * axis)  # any direction will do
        for earlier in range(row):
            along = 0.0
            for axis in range(size):
                along += basis[row, axis] * basis[earlier, axis]
            for axis in range(size):
                basis[row, axis] -= along * basis[earlier, axis]
        length = 0.0
        for axis in range(size):
            length += basis[row, axis] ** 2
        if length < 1e-10:
            return False
        for axis in range(size):
            basis[row, axis] /= np.sqrt(length)
    return True


@kernel
def _vote(
    points: np.ndarray, anchor: np.ndarray, basis: np.ndarray, seen: np.ndarray, totals: np.ndarray
) -> None:
    """Running totals of the votes for each angle, three times round so that no peak is cut."""
    size, count = points.shape
    across = seen[0]
    up = seen[1]
    for row in range(count):
        across[row] = 0
        up[row] = 0
    for axis in range(size):
        to_across = np.float32(basis[-2, axis])
        to_up = np.float32(basis[-1, axis])
        origin = anchor[axis]
        values = points[axis]
        for row in range(count):
            across[row] += to_across * (values[row] - origin)
            up[row] += to_up * (values[row] - origin)
    half = np.float32(_BINS / 2 - 1e-3)
    for row in range(count):  # a stand-in for the angle, from -1 to 1, that needs no arctangent
        slant = across[row] / np.copysign(abs(across[row]) + abs(up[row]), up[row])
        across[row] = (slant + np.float32(1)) * half if slant == slant else np.float32(_BINS)
    tally = np.zeros(_BINS + 1, np.int32)
    for row in range(count):
        tally[np.uint32(across[row])] += 1
    total = 0
    totals[0] = 0
    for place in range(3 * _BINS):
        total += tally[place % _BINS]
        totals[place + 1] = total
