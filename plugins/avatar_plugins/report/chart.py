"""Salient sites over time, as stacked bars in SVG, so that it shows without scripts."""

import math
from typing import Any

import numpy as np

from avatar.plugin.results import Result

_MAX_BARS = 400


def chart(result: Result, heights: np.ndarray, top: float | None = None) -> dict[str, Any]:
    """`heights` has a row per searched step and a column per level. The box is steps × 100."""
    levels, count = result.level_names, result.steps[-1] + 1
    shown = np.arange(len(levels))[::-1][: -1 if levels.ordered else None]
    stacks = np.cumsum(heights[:, shown], axis=1)
    top = top or _round_up(stacks.max())
    # In a long run, a bar stands for several steps, and shows the highest of them.
    width = math.ceil(count / _MAX_BARS)
    bars = np.zeros((math.ceil(count / width), len(shown)))
    np.maximum.at(bars, np.array(result.steps) // width, stacks)
    bars = np.where(bars > 0, np.maximum(100 * bars / top, 1), 0)
    layers = [
        {
            "colour": levels.colour(level),
            "path": "".join(
                f"M{(bar + 0.08) * width:g} 100v-{height:.3g}h{0.84 * width:g}V100z"
                for bar, height in enumerate(bars[:, layer])
                if height
            ),
        }
        for layer, level in enumerate(shown)
    ]
    stride = int(_round_up(count / 8))
    return {
        "steps": count,
        "top": top,
        "layers": layers[::-1],
        "ticks": sorted({1, *range(stride, count + 1, stride)}),
        "searched": "".join(f"M{step} 100h1" for step in result.steps),
    }


def _round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten; and to no less than 1."""
    power = 10 ** math.floor(math.log10(max(value, 1)))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= value)
