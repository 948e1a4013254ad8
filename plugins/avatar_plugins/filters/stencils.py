"""Separable filters in two or three dimensions, mirrored at the borders.

Averages leave NaN out, so missing data does not spread to the values beside it.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from avatar_plugins.filters import kernels

_LEAST_WEIGHT = 1e-4  # an average with less of its weight on known values is missing


def correlate(
    values: np.ndarray, weights: Sequence[float] | np.ndarray, axis: int, stride: int = 1
) -> np.ndarray:
    """A weighted sum along one axis, centred on each run of `stride` values."""
    source, target, result = _along(values, axis, -(-values.shape[axis] // stride))
    weights = np.asarray(weights, values.dtype)
    outer, length, inner = source.shape
    count = target.shape[1]
    first = (stride - len(weights)) // 2
    taps = np.arange(len(weights))
    source = source.reshape(outer, -1)
    target = target.reshape(outer, -1)
    if inner > 1:
        rows = _mirrored(first + stride * np.arange(count)[:, None] + taps, length)
        kernels.sum_rows(source, weights, rows * np.uint64(inner), target)
    else:
        span = count + len(weights) // stride
        picks = _mirrored(first + np.arange(stride)[:, None] + stride * np.arange(span), length)
        starts = (taps % stride * span + taps // stride).astype(np.uint64)
        ends = min(len(weights) // 2 + 2, span // 2)
        line = np.empty(picks.size, values.dtype)
        kernels.sum_along_lines(source, weights, picks, ends, starts, line, target)
    return result


def average(
    values: np.ndarray, weights: Sequence[float] | np.ndarray, stride: int = 1
) -> np.ndarray:
    """The same weights, which sum to 1, along every axis."""

    def apply(image: np.ndarray) -> np.ndarray:
        for axis in range(image.ndim):
            image = correlate(image, weights, axis, stride)
        return image

    return _skipping_nan(apply, values)


def halve(values: np.ndarray) -> np.ndarray:
    return average(values, [1 / 8, 3 / 8, 3 / 8, 1 / 8], stride=2)


def enlarge(values: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate a copy that was shrunk by `factor` back to `shape`."""
    if factor == 1:
        return values
    for axis in reversed(range(values.ndim)):
        position = np.clip((np.arange(shape[axis]) + 0.5) / factor - 0.5, 0, values.shape[axis] - 1)
        below = np.floor(position).astype(np.uint32)
        above = np.ceil(position).astype(np.uint32)
        source, target, values = _along(values, axis, shape[axis])
        kernels.interpolate(source, below, above, (position - below).astype(values.dtype), target)
    return values


def shifted(values: np.ndarray, offset: Sequence[int], outside: float = np.nan) -> np.ndarray:
    """At each site, the value that lies at `offset` from it."""
    result = np.full_like(values, outside)
    here = [slice(max(0, -d), max(0, n - d)) for d, n in zip(offset, values.shape, strict=True)]
    there = [slice(max(0, d), max(0, n + d)) for d, n in zip(offset, values.shape, strict=True)]
    result[tuple(here)] = values[tuple(there)]
    return result


@cache
def gaussian(sigma: float) -> np.ndarray:
    radius = max(1, int(3 * sigma))
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return weights / weights.sum()


def _mirrored(indices: np.ndarray, length: int) -> np.ndarray:
    folded = indices % (2 * length)
    return np.minimum(folded, 2 * length - 1 - folded).astype(np.uint64)


def _skipping_nan(apply: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    known = np.isfinite(values)
    if known.all():
        return apply(values)
    weight = 1 - apply((~known).astype(values.dtype))  # exactly 1 away from any gap
    weight[weight < _LEAST_WEIGHT] = np.nan
    return np.asarray(apply(np.where(known, values, 0)) / weight)


def _along(values: np.ndarray, axis: int, length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The source and target as kernels take them, and the target in its own shape."""
    before = values.shape[:axis]
    after = values.shape[axis + 1 :]
    result = np.empty((*before, length, *after), values.dtype)
    folded = (math.prod(before), -1, math.prod(after))
    return np.require(values, None, ["C", "W"]).reshape(folded), result.reshape(folded), result
