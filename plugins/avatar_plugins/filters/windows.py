"""Statistics of square windows, taken once per cell of 8 × 8 pixels and interpolated between."""

from collections.abc import Callable

import numpy as np

from avatar.plugin import AvatarError, Frame, Operator, Term
from avatar_plugins.filters import stencils, texture_kernels
from avatar_plugins.filters.arguments import odd
from avatar_plugins.filters.cells import CELL, MAX_LEVELS
from avatar_plugins.filters.channels import image

#: The side of the windows that families propose.
SIDE = 24.0


def windowed(
    words: str,
    cost: float,
    takes: tuple[str, ...] = (),
    beyond: Callable[..., int] = lambda *_: 0,
    name: str = "",
) -> Callable[[Callable[..., np.ndarray]], Operator]:
    """Make an operator of `(frame, term, side, *others)`, which gives one value per cell.

    `takes` describes the others, and `beyond(*others)` is how far it looks out of a window.
    """

    def decorate(per_cell: Callable[..., np.ndarray]) -> Operator:
        def compute(frame: Frame, term: Term, side: float, *others: float | str) -> np.ndarray:
            values = per_cell(frame, term, odd(side, CELL), *others).astype(np.float32)
            return stencils.enlarge(values, CELL, frame.geometry.shape)

        return Operator(
            name or per_cell.__name__,
            compute,
            words,
            takes=("scalar", "number", *takes),
            halo=lambda _, side, *others: odd(side, CELL) // 2 + CELL + beyond(*others),
            cost=cost,
        )

    return decorate


def levels(frame: Frame, term: Term) -> np.ndarray:
    """An image of small whole numbers as int16, with -1 where it is missing."""

    def convert() -> np.ndarray:
        values = image(frame, term, dimension=2)
        if ((values < 0) | (values >= MAX_LEVELS)).any():
            raise AvatarError(
                f"this texture needs levels from 0 to {MAX_LEVELS - 1}, which {term} exceeds; "
                f"use quantised({term}, 31, 0.5)"
            )
        return np.asarray(np.fmax(values, -1).astype(np.int16))

    return frame.shared(("levels", term), convert)


def totals(per_cell: np.ndarray, side: int) -> np.ndarray:
    """Add up (…, rows, columns) over the cells of each window, mirrored at the borders."""
    for axis in (per_cell.ndim - 2, per_cell.ndim - 1):
        per_cell = stencils.correlate(per_cell, np.ones(side // CELL), axis)
    return per_cell


def histograms(codes: np.ndarray, bins: int, side: int) -> np.ndarray:
    """The share of each code in each window: (bins, rows, columns). Negative codes are left out."""
    counts = np.zeros((bins, *cells(codes)), np.float32)
    texture_kernels.count_codes(codes.astype(np.int16, copy=False), counts)
    counts = totals(counts, side)
    return np.asarray(counts / counts.sum(axis=0))


def cells(values: np.ndarray) -> tuple[int, ...]:
    return tuple(-(-length // CELL) for length in values.shape)
