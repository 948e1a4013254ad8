"""The rule kernel: cache-sized blocks of columns, and inner loops without branches."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from avatar.compiled import called_with, inlined, kernel

BLOCK = 2048


@intrinsic
def _pointer(_context: Any, address: Any) -> Any:
    """Lets the kernel read any number of separate columns without stacking them first."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

    return numba.types.CPointer(numba.float32)(address), build


def classify(
    levels: np.ndarray,
    grades: np.ndarray,
    fired: np.ndarray,
    addresses: np.ndarray,
    features: np.ndarray,
    bounds: np.ndarray,
    missing: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    targets: np.ndarray,
    cuts: np.ndarray,
    ordered: bool,
    spread: np.float32,
) -> None:
    """Fill `levels` and `grades`, and add to `fired`. `RuleSet` lays out the other arguments."""
    baselines = np.zeros(1, np.int16) if ordered else -cuts
    totals = np.empty((len(baselines), len(levels)), np.int16)
    passed = np.empty((len(features) + 1, BLOCK), np.uint8)
    rules = members, starts, points, targets
    _add_points(addresses[features], bounds, missing, *rules, baselines, passed, totals, fired)
    if ordered:
        _choose_levels(totals[0], cuts, spread, levels, grades)
    else:
        _choose_classes(totals, np.empty(BLOCK, np.float32), spread, levels, grades)


@called_with(
    "i8[::1], f4[:, ::1], b1[::1], i8[::1], i8[::1], i2[::1], i8[::1], i2[::1], u1[:, ::1], "
    "i2[:, ::1], i8[::1]"
)
@kernel
def _add_points(
    addresses: np.ndarray,
    bounds: np.ndarray,
    missing: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    targets: np.ndarray,
    baselines: np.ndarray,
    passed: np.ndarray,
    totals: np.ndarray,
    fired: np.ndarray,
) -> None:
    """`passed` is room for a block: a row for each condition, and one for the rule in hand."""
    size = totals.shape[1]
    held = passed[len(addresses)]
    for first in range(0, size, BLOCK):
        count = min(BLOCK, size - first)
        for condition in range(len(addresses)):
            values = _pointer(addresses[condition] + 4 * first)
            low = bounds[condition, 0]
            high = bounds[condition, 1]
            mask = passed[condition]
            if missing[condition]:
                for i in range(count):
                    mask[i] = not ((values[i] < low) | (values[i] > high))
            else:
                for i in range(count):
                    mask[i] = (values[i] >= low) & (values[i] <= high)

        for target in range(len(totals)):
            total = totals[target, first:]
            baseline = baselines[target]
            for i in range(count):
                total[i] = baseline
        for rule in range(len(points)):
            mask = passed[members[starts[rule]]]
            for slot in range(starts[rule] + 1, starts[rule + 1]):
                other = passed[members[slot]]
                if slot == starts[rule] + 1:
                    for i in range(count):
                        held[i] = mask[i] & other[i]
                    mask = held
                else:
                    for i in range(count):
                        held[i] &= other[i]
            total = totals[targets[rule], first:]
            worth = points[rule]
            hits = np.int16(0)
            for i in range(count):
                total[i] += worth * np.int16(mask[i])
                hits = np.int16(hits + np.int16(mask[i]))
            fired[rule] += hits


@called_with("i2[::1], i2[::1], f4, i1[::1], u1[::1]")
@kernel
def _choose_levels(
    totals: np.ndarray, cuts: np.ndarray, spread: np.float32, levels: np.ndarray, grades: np.ndarray
) -> None:
    lowest = np.float32(cuts[0] - 0.5)
    for i in range(len(levels)):
        levels[i] = 0
        grades[i] = _grade(np.float32(totals[i]) - lowest, spread)
    for cut in cuts:
        for i in range(len(levels)):
            levels[i] += totals[i] >= cut


@kernel
def _choose_classes(
    totals: np.ndarray,
    leads: np.ndarray,
    spread: np.float32,
    levels: np.ndarray,
    grades: np.ndarray,
) -> None:
    """The highest total wins, and its lead is the score. `leads` is room for a block."""
    for first in range(0, len(levels), BLOCK):
        count = min(BLOCK, len(levels) - first)
        level = levels[first:]
        grade = grades[first:]
        best = totals[0, first:]
        for i in range(count):
            level[i] = 0
            leads[i] = np.inf
        for target in range(1, len(totals)):
            total = totals[target, first:]
            for i in range(count):
                lead = np.float32(total[i]) - np.float32(best[i])
                level[i] = target if lead > 0 else level[i]
                leads[i] = lead if lead > 0 else min(leads[i], -lead)
                best[i] = max(best[i], total[i])
        for i in range(count):
            grade[i] = _grade(leads[i], spread)


@inlined
def _grade(margin: np.float32, spread: np.float32) -> np.int32:
    """Shaped like the logistic curve near the cut, but it vectorises and saturates later."""
    squashed = margin / np.sqrt(np.float32(4) * spread * spread + margin * margin)
    return np.int32(np.float32(128) + np.float32(127.99) * squashed)
