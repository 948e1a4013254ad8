"""The inner loops of the texture families. Each fills a zeroed array with numbers per cell."""

import numpy as np

from avatar.plugin.kernels import kernel
from avatar_plugins.filters.cells import CELL, MAX_LEVELS


@kernel
def count_codes(codes: np.ndarray, counts: np.ndarray) -> None:
    for y in range(codes.shape[0]):
        for x in range(codes.shape[1]):
            if codes[y, x] >= 0:
                counts[codes[y, x], y // CELL, x // CELL] += 1


@kernel
def add_products(centre: np.ndarray, sums: np.ndarray, products: np.ndarray) -> None:
    """Sum v vᵀ, where v is 1, the pixel and its four `sums`, over pixels that have them all."""
    v = np.ones(6)
    for y in range(centre.shape[0]):
        for x in range(centre.shape[1]):
            v[1] = total = centre[y, x]
            for k in range(4):
                v[2 + k] = sums[k, y, x]
                total += sums[k, y, x]
            if np.isfinite(total):
                for i in range(6):
                    for j in range(6):
                        products[y // CELL, x // CELL, i, j] += v[i] * v[j]


@kernel
def run_statistics(
    levels: np.ndarray, side: int, down: int, across: int, statistics: np.ndarray
) -> None:
    """Galloway's five, in the order of `run_length.STATISTICS`. Runs end at the window's edge."""
    by_level = np.zeros(MAX_LEVELS + 1)
    by_length = np.zeros(side + 1)
    lengths = np.maximum(np.arange(side + 1), 1)
    for row in range(statistics.shape[1]):
        for column in range(statistics.shape[2]):
            top = row * CELL + (CELL - side) // 2
            left = column * CELL + (CELL - side) // 2
            window = levels[max(top, 0) : top + side, max(left, 0) : left + side]
            _count_runs(window, down, across, by_level, by_length)
            runs = short = long = pixels = by_lengths = by_levels = 0.0
            for length in lengths[1:]:
                count = by_length[length]
                runs = runs + count
                pixels = pixels + count * length
                short = short + count / length**2
                long = long + count * length**2
                by_lengths += count**2
            for count in by_level[1:]:
                by_levels += count**2
            for k, total in enumerate((short, long, by_levels, by_lengths)):
                statistics[k, row, column] = total / runs
            statistics[4, row, column] = runs / pixels


@kernel
def _count_runs(
    window: np.ndarray, down: int, across: int, by_level: np.ndarray, by_length: np.ndarray
) -> None:
    """Walk each line through the window. `down` is 0 or -1, and level -1 is missing."""
    height, width = window.shape
    by_level[:] = 0
    by_length[:] = 0
    from_below = width if down else 0
    for line in range(from_below + (height + down if across else 0)):
        y, x = height - 1, line
        if line >= from_below:
            y, x = line - from_below, (0 if across > 0 else width - 1)
        level = window[y, x]
        length = 0
        while y >= 0 and 0 <= x < width:
            ended = int(window[y, x] != level)  # arithmetic, since a branch would mispredict
            by_level[level + 1] += ended
            by_length[length] += ended * (level >= 0)
            level = window[y, x]
            length = length * (1 - ended) + 1
            y, x = y + down, x + across
        by_level[level + 1] += 1
        by_length[length] += level >= 0
