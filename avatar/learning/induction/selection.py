"""Choosing among the partitions' rules by what each adds, counted over all partitions.

Rows are drawn in proportion to the current error on them, so each weighs the same. Any evidence
is then an AND of bitsets and a count of ones.
"""

from collections.abc import Callable, Iterator

import numpy as np

from avatar.learning import tuning
from avatar.learning.binning import Box, cover


def bitsets(masks: np.ndarray) -> np.ndarray:
    """One row of 64-bit words per mask. Masks are a multiple of 64 long."""
    return np.packbits(masks, axis=-1).view(np.uint64)


def covers(boxes: list[Box], codes: np.ndarray) -> np.ndarray:
    known: dict[tuple[int, int, int], np.ndarray] = {}
    found = np.full((len(boxes), codes.shape[1] // 64), 2**64 - 1, np.uint64)
    for bits, box in zip(found, boxes, strict=True):
        for condition in box:
            if condition not in known:
                known[condition] = bitsets(cover((condition,), codes))
            bits &= known[condition]
    return found


def select(
    standing: list[Box],
    candidates: list[Box],
    codes: np.ndarray,
    too_low: np.ndarray,
    row_mass: float,
    prices: Callable[[list[Box]], np.ndarray],
) -> Iterator[tuple[float, Box]]:
    """Forward selection by least squares: yield the best next box with its gain in loss.

    `too_low` marks the rows whose score should rise. Whatever the boxes `standing` or already
    chosen can explain is projected out, which settles overlaps and conflicts.
    """
    boxes = [(), *standing, *candidates]
    bits = covers(boxes, codes)
    first = 1 + len(standing)

    def overlap(other: np.ndarray) -> np.ndarray:
        return np.bitwise_count(bits & other).sum(axis=1, dtype=np.int64).astype(float)

    sizes = np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
    pulls = 2 * overlap(bitsets(too_low)) - sizes
    norms = sizes + tuning.POINTS_PENALTY / row_mass
    directions = np.zeros((0, len(boxes)))

    def absorb(box: int) -> None:
        nonlocal directions, pulls, norms
        length = np.sqrt(max(norms[box], 1e-9))
        direction = (overlap(bits[box]) - directions[:, box] @ directions) / length
        pulls = pulls - direction * (pulls[box] / length)
        pulls[box] = 0
        norms = norms - direction**2
        directions = np.vstack([directions, direction])

    for box in range(first):
        absorb(box)
    chosen: list[Box] = []
    while candidates:
        gains = (row_mass * pulls**2 / np.maximum(norms, 1))[first:] - prices(chosen)
        best = int(np.argmax(gains.round(6)))
        if gains[best] <= 0 or candidates[best] in chosen:
            return
        chosen.append(candidates[best])
        yield float(gains[best]), candidates[best]
        absorb(first + best)
