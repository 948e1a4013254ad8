"""Gaussian smoothing on shrunken copies, which makes a large scale as cheap as a small one."""

import math
from collections.abc import Callable, Hashable

import numpy as np

from avatar.plugin import Frame
from avatar_plugins.filters import stencils
from avatar_plugins.filters.arguments import size


def shrinkage(sigma: float) -> int:
    """The largest power of two that leaves `sigma` at least two cells wide."""
    return int(2 ** max(0, math.floor(math.log2(size(sigma) / 2))))


def reach(sigma: float, stencil: int = 0) -> int:
    """How far `blurred` looks, with a stencil of this radius applied to it, once enlarged."""
    factor = shrinkage(sigma)
    radius = len(_remaining_blur(sigma, factor)) // 2 + stencil
    return radius * factor + margin(factor)


def margin(factor: int) -> int:
    """What shrinking (a cell and a half) and enlarging (a cell) add to a filter's reach."""
    return 5 * factor // 2 if factor > 1 else 0


def factor_on(frame: Frame, sigma: float) -> int:
    return int(min(shrinkage(sigma), frame.geometry.alignment))


def shrunk(
    frame: Frame, key: Hashable, source: Callable[[], np.ndarray], factor: int
) -> np.ndarray:
    """The source, shrunk by a power of two. All scales of one `key` share these copies."""
    if factor == 1:
        return source()
    return frame.shared(
        ("shrunk", key, factor), lambda: stencils.halve(shrunk(frame, key, source, factor // 2))
    )


def blurred(
    frame: Frame, key: Hashable, source: Callable[[], np.ndarray], sigma: float
) -> np.ndarray:
    """The smoothed source, shrunk by `factor_on`."""
    factor = factor_on(frame, sigma)
    return frame.shared(
        ("blurred", key, sigma),
        lambda: stencils.average(
            shrunk(frame, key, source, factor), _remaining_blur(sigma, factor)
        ),
    )


def enlarged(frame: Frame, values: np.ndarray, sigma: float) -> np.ndarray:
    """Bring what was computed from `blurred` back to the frame's own size."""
    return stencils.enlarge(values, factor_on(frame, sigma), frame.geometry.shape)


def _remaining_blur(sigma: float, factor: int) -> np.ndarray:
    """Shrinking and enlarging blur too, by these variances in cells of the shrunken copy."""
    spent = (1 - factor**-2) / 4 + (1 / 6 if factor > 1 else 0)
    return stencils.gaussian(math.sqrt((sigma / factor) ** 2 - spent))
