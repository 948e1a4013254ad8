"""The inner loops of `stencils`, on arrays shaped (before the axis, along it, after it).

Each value is summed in one fixed order, wherever it lies. So a tile equals the whole to the last
bit, which neither running sums nor a library's mix of vector and scalar code would give.
"""

import numpy as np

from avatar.plugin.kernels import kernel


@kernel
def _mirror(index: int, length: int) -> int:
    if 0 <= index < length:
        return index
    index %= 2 * length
    return min(index, 2 * length - 1 - index)


@kernel
def _combine(values: np.ndarray, starts: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out = Σ weights[t] · values[starts[t]:], four taps to a pass for as long as they last."""
    out[:] = 0
    singles = len(weights) % 4
    for t in range(singles):
        a = values[starts[t] :]
        p = weights[t]
        for k in range(len(out)):
            out[k] += p * a[k]
    for t in range(singles, len(weights), 4):
        a, b = values[starts[t] :], values[starts[t + 1] :]
        c, d = values[starts[t + 2] :], values[starts[t + 3] :]
        p = weights[t]
        q = weights[t + 1]
        r = weights[t + 2]
        s = weights[t + 3]
        for k in range(len(out)):
            out[k] += (p * a[k] + q * b[k]) + (r * c[k] + s * d[k])


@kernel
def correlate(
    source: np.ndarray, weights: np.ndarray, first: int, stride: int, target: np.ndarray
) -> None:
    """target[:, i] = Σ weights[t] · source[:, stride · i + first + t], mirrored at the ends."""
    length = source.shape[1]
    count = target.shape[1]
    inner = source.shape[2]
    phases = np.empty((stride, count + len(weights)), source.dtype)
    starts = np.arange(len(weights))
    for outer in range(len(source)):
        values = source[outer].reshape(-1)
        if inner > 1:
            for i in range(count):
                for t in range(len(weights)):
                    starts[t] = inner * _mirror(stride * i + first + t, length)
                _combine(values, starts, weights, target[outer, i])
        else:  # lay the line out so that every tap reads consecutive values
            for phase in range(stride):
                _gather(values, first + phase, stride, phases[phase])
            for t in range(len(weights)):
                starts[t] = t % stride * phases.shape[1] + t // stride
            _combine(phases.reshape(-1), starts, weights, target[outer].reshape(-1))


@kernel
def _gather(line: np.ndarray, start: int, stride: int, out: np.ndarray) -> None:
    """out[i] = line[start + stride · i], mirrored at the ends."""
    low = min(len(out), max(0, (stride - 1 - start) // stride))
    high = max(low, min(len(out), (len(line) - start + stride - 1) // stride))
    inside = out[low:high]
    values = line[start + stride * low :]
    for i in range(len(inside)):
        inside[i] = values[np.uintp(stride * i)]
    for i in range(low):
        out[i] = line[_mirror(start + stride * i, len(line))]
    for i in range(high, len(out)):
        out[i] = line[_mirror(start + stride * i, len(line))]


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
