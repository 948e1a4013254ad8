"""The inner loops of `stencils`.

Each value is summed in one fixed order, wherever it lies. So a tile equals the whole to the last
bit, which neither running sums nor a library's mix of vector and scalar code would give.

Rows are short, so they are found by unsigned offsets: a slice would cost as much as their sums.
"""

import numpy as np

from avatar.plugin.kernels import inlined, kernel


@inlined
def _combine(
    values: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
    first: np.uint64,
    count: np.uint64,
) -> None:
    """out[first + k] = Σ weights[t] · values[starts[t] + k], four taps to a pass."""
    for k in range(count):
        out[first + k] = 0
    singles = len(weights) % 4
    for t in range(singles):
        a = starts[t]
        p = weights[t]
        for k in range(count):
            out[first + k] += p * values[a + k]
    for t in range(singles, len(weights), 4):
        a, b = starts[t], starts[t + 1]
        c, d = starts[t + 2], starts[t + 3]
        p, q, r, s = weights[t], weights[t + 1], weights[t + 2], weights[t + 3]
        for k in range(count):
            near = p * values[a + k] + q * values[b + k]
            out[first + k] += near + (r * values[c + k] + s * values[d + k])


@kernel
def sum_rows(
    source: np.ndarray, weights: np.ndarray, starts: np.ndarray, target: np.ndarray
) -> None:
    """Row i of each target[n] is the weighted sum of the rows at starts[i] of source[n]."""
    width = np.uint64(target.shape[1] // len(starts))
    for outer in range(len(source)):
        values = source[outer]
        out = target[outer]
        for row in range(len(starts)):
            _combine(values, starts[row], weights, out, np.uint64(row) * width, width)


@kernel
def sum_along_lines(
    source: np.ndarray,
    weights: np.ndarray,
    picks: np.ndarray,
    ends: int,
    starts: np.ndarray,
    line: np.ndarray,
    target: np.ndarray,
) -> None:
    """Each line is laid out by `picks`, so that tap t reads consecutive values from starts[t]."""
    width = np.uint64(target.shape[1])
    stride, span = np.uint64(picks.shape[0]), np.uint64(picks.shape[1])
    # Only so many `ends` are mirrored. Between them, a copy is faster than looking up `picks`.
    low = np.uint64(ends)
    high = span - low
    for outer in range(len(source)):
        for phase in range(stride):
            first = phase * span
            origin = picks[phase, low]
            for k in range(low):
                line[first + k] = source[outer, picks[phase, k]]
            for k in range(high - low):
                line[first + low + k] = source[outer, origin + stride * k]
            for k in range(high, span):
                line[first + k] = source[outer, picks[phase, k]]
        _combine(line, starts, weights, target[outer], np.uint64(0), width)


@kernel
def interpolate(
    source: np.ndarray, below: np.ndarray, above: np.ndarray, share: np.ndarray, target: np.ndarray
) -> None:
    """target[:, i] lies `share[i]` of the way from source[:, below[i]] to source[:, above[i]]."""
    for outer in range(len(source)):
        if source.shape[2] > 1:
            for i in range(len(share)):
                low = source[outer, below[i]]
                high = source[outer, above[i]]
                row = target[outer, i]
                part = share[i]
                for k in range(len(row)):
                    row[k] = low[k] + part * (high[k] - low[k])
        else:
            line = source[outer].reshape(-1)
            row = target[outer].reshape(-1)
            for i in range(len(share)):
                row[i] = line[below[i]] + share[i] * (line[above[i]] - line[below[i]])
