"""The inner loops of `stencils`, on arrays shaped (before the axis, along it, after it).

Each value is summed in one fixed order, wherever it lies. So a tile equals the whole to the last
bit, which neither running sums nor a library's mix of vector and scalar code would give.
"""

import numpy as np

from avatar.compiled import kernel


@kernel
def _mirror(index: int, length: int) -> int:
    index %= 2 * length
    return min(index, 2 * length - 1 - index)


@kernel
def _add(target: np.ndarray, source: np.ndarray, weight: float) -> None:
    for k in range(len(target)):
        target[k] += weight * source[k]


@kernel
def correlate(
    source: np.ndarray, weights: np.ndarray, first: int, stride: int, target: np.ndarray
) -> None:
    """target[:, i] = Σ weights[t] · source[:, stride · i + first + t], mirrored at the ends."""
    length, count = source.shape[1], target.shape[1]
    phases = np.empty((stride, count + len(weights)), source.dtype)
    for outer in range(len(source)):
        if source.shape[2] > 1:
            for i in range(count):
                target[outer, i] = 0
                for t in range(len(weights)):
                    row = source[outer, _mirror(stride * i + first + t, length)]
                    _add(target[outer, i], row, weights[t])
            continue
        line, result = source[outer].reshape(length), target[outer].reshape(count)
        for phase in range(stride):  # laid out so that every tap reads consecutive values
            padded, start = phases[phase], first + phase
            low = min(len(padded), max(0, (stride - 1 - start) // stride))
            high = max(low, min(len(padded), (length - start + stride - 1) // stride))
            inside, values = padded[low:high], line[start + stride * low :]
            for i in range(len(inside)):
                inside[i] = values[np.uintp(stride * i)]
            for i in range(low):
                padded[i] = line[_mirror(start + stride * i, length)]
            for i in range(high, len(padded)):
                padded[i] = line[_mirror(start + stride * i, length)]
        result[:] = 0
        for t in range(len(weights)):
            _add(result, phases[t % stride, t // stride :], weights[t])


@kernel
def interpolate(
    source: np.ndarray, below: np.ndarray, above: np.ndarray, share: np.ndarray, target: np.ndarray
) -> None:
    """target[:, i] lies `share[i]` of the way from source[:, below[i]] to source[:, above[i]]."""
    for outer in range(len(source)):
        if source.shape[2] > 1:
            for i in range(len(share)):
                low, high, row = source[outer, below[i]], source[outer, above[i]], target[outer, i]
                part = share[i]
                for k in range(len(row)):
                    row[k] = low[k] + part * (high[k] - low[k])
        else:
            line, row = source[outer].reshape(-1), target[outer].reshape(-1)
            for i in range(len(share)):
                row[i] = line[below[i]] + share[i] * (line[above[i]] - line[below[i]])
