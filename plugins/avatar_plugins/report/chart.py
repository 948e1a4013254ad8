"""Salient sites over time, as stacked bars in SVG, so that it shows without scripts."""

import math
from typing import Any

import numpy as np

from avatar.plugin.results import StoredResult, has_background

_MAX_BARS = 400
_TICKS = 8
_GAP = 0.08  # of a bar's width, on each side


def chart(result: StoredResult, heights: np.ndarray, top: float | None = None) -> dict[str, Any]:
    """`heights` has a row per searched step and a column per level. The box is steps × 100."""
    step_count = result.record.step_count
    lowest = 1 if has_background(result) else 0
    shown = np.arange(lowest, len(result.level_names))[::-1]
    stacks = np.cumsum(heights[:, shown], axis=1)
    top = top or _round_up(stacks.max())
    steps = np.array(result.steps)
    # In a long run, a bar stands for several steps, and shows the highest of them.
    width = math.ceil(step_count / _MAX_BARS)
    bars = np.zeros((math.ceil(step_count / width), len(shown)))
    np.maximum.at(bars, steps // width, stacks)
    bars = np.where(bars > 0, np.maximum(100 * bars / top, 1), 0)
    layers = [
        {"colour": result.level_names.colour(level), "path": _bars_path(layer, width)}
        for level, layer in zip(shown, bars.T, strict=True)
    ]
    stride = int(_round_up(step_count / _TICKS))
    return {
        "steps": step_count,
        "top": top,
        "layers": layers[::-1],
        "ticks": sorted({1, *range(stride, step_count + 1, stride)}),
        "unsearched": _bands_path(np.setdiff1d(np.arange(step_count), steps)),
        "empty": _bands_path(steps[~result.counts.any(axis=1)]),
    }


def _bars_path(heights: np.ndarray, width: int) -> str:
    return "".join(
        f"M{(bar + _GAP) * width:g} 100v-{height:.3g}h{(1 - 2 * _GAP) * width:g}V100z"
        for bar, height in enumerate(heights)
        if height
    )


def _bands_path(steps: np.ndarray) -> str:
    """A band of the full height over each unbroken run of the ascending steps."""
    runs = np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1)
    return "".join(f"M{run[0]} 0h{len(run)}V100H{run[0]}z" for run in runs if len(run))


def _round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten; and to no less than 1."""
    power = 10 ** math.floor(math.log10(max(value, 1)))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= value)
